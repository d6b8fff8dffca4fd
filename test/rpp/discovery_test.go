package rpp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv"
)

const bindCommand = "kubectl create rolebinding NAME --namespace d8-cloud-instance-manager --clusterrole d8:registry-packages-proxy:cli-download"

// discovers wants each candidate as "SOURCE TRUST OUTCOME".
func discovers(t *testing.T, config *rest.Config, opts rpp.Options, want ...string) (*rpp.Report, error) {
	t.Helper()
	report, err := rpp.Discover(t.Context(), config, opts)
	if report == nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range report.Candidates {
		got = append(got, fmt.Sprintf("%s %s %s", c.Source, c.Trust, c.Outcome))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q\n%+v", got, want, report)
	}
	return report, err
}

func chooses(t *testing.T, config *rest.Config, opts rpp.Options, want ...string) *rpp.Report {
	t.Helper()
	report, err := discovers(t, config, opts, want...)
	noError(t, err)
	return report
}

func connected(t *testing.T, config *rest.Config, opts rpp.Options) *rpp.Client {
	t.Helper()
	client, err := rpp.Connect(t.Context(), config, opts)
	noError(t, err)
	return client
}

func pullLayer(t *testing.T, client *rpp.Client) error {
	download, err := client.Pull(t.Context(), rpp.CLI, "v1.0.0", "linux-amd64")
	if err != nil {
		return err
	}
	defer download.Body.Close()
	layer, err := io.ReadAll(download.Body)
	if string(layer) != "layer" || download.ManifestDigest == "" {
		t.Errorf("got %q in %+v", layer, download)
	}
	return err
}

func TestDiscovery(t *testing.T) {
	s := newSite(t)
	var none rpp.Options

	t.Run("what precast renders is enough to download", func(t *testing.T) {
		report := chooses(t, s.user, none, "master published-ca chosen")
		if report.Endpoint != s.master.URL || len(report.Gaps) != 2 {
			t.Errorf("want the master, no Ingress, and the pods refused: %+v", report)
		}
		noError(t, pullLayer(t, connected(t, s.user, none)))
	})
	t.Run("the command prints text and JSON", func(t *testing.T) {
		run := func(config *rest.Config, args ...string) (string, error) {
			cmd := exec.Command(testenv.Binary(t, "precast-shim"), append([]string{"rpp", "discover", "-k", testenv.Kubeconfig(t, config)}, args...)...)
			cmd.Env = append(os.Environ(), "D8_RPP_ENDPOINT=", "D8_RPP_CA_FILE=")
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		text, err := run(s.user)
		if err != nil || !strings.Contains(text, "master  "+s.master.URL+"  published-ca  chosen\nskipped Ingress") {
			t.Errorf("%v\n%s", err, text)
		}
		var report rpp.Report
		if text, err = run(s.user, "-o", "json"); err != nil || json.Unmarshal([]byte(text), &report) != nil || report.Endpoint != s.master.URL {
			t.Errorf("%v\n%s", err, text)
		}
		if text, err = run(s.stranger); err == nil || !strings.Contains(text, bindCommand) {
			t.Errorf("%v\n%s", err, text)
		}
	})
	t.Run("a 403 names the role and how to bind it", func(t *testing.T) {
		_, err := discovers(t, s.stranger, none)
		failsWith(t, err, rpp.ErrDiscovery, "there is no candidate", bindCommand)
		client := connected(t, s.stranger, rpp.Options{Endpoint: s.master.URL, CAFile: tempFile(t, s.ca.PEM)})
		failsWith(t, pullLayer(t, client), rpp.ErrForbidden, bindCommand)
	})
	t.Run("a 401 says which credentials work", func(t *testing.T) {
		_, err := rpp.Connect(t.Context(), s.withToken("expired"), none)
		failsWith(t, err, rpp.ErrUnauthorized, "API server", "client certificate works only directly", "only a bearer token")
		failsWith(t, pullLayer(t, connected(t, s.admin, none)), rpp.ErrUnauthorized, "client certificate works only directly", "only a bearer token")
	})
	t.Run("malformed endpoints are an error", func(t *testing.T) {
		s.publishData(t, map[string]string{"endpoints": s.master.Addr, "publicEndpoint": s.master.URL})
		_, err := rpp.Connect(t.Context(), s.user, rpp.Options{Insecure: true})
		failsWith(t, err, rpp.ErrDiscovery, "key endpoints of ConfigMap registry-packages-proxy-config")
	})
	t.Run("another API failure stops discovery although a master is known", func(t *testing.T) {
		s.publish(t, s.ca.PEM, "", s.master.Addr)
		config, _ := beforeRead(s.admin, "pods", func(_ int32, r *http.Request) { r.URL.RawQuery = "labelSelector=%3D%3D" })
		_, err := rpp.Connect(t.Context(), config, none)
		failsWith(t, err, rpp.ErrDiscovery, "reading Pods")
	})
	t.Run("a bad CA or address rules out only its candidates", func(t *testing.T) {
		s.publish(t, []byte("not PEM"), s.master.URL, s.master.Addr)
		chooses(t, s.user, rpp.Options{SystemRoots: rootsOf(s.ca.PEM)}, "master published-ca failed", "public system-roots chosen")
		s.publish(t, s.ca.PEM, "https://me:secret@"+s.master.Addr, s.master.Addr)
		if report := chooses(t, s.user, none, "master published-ca chosen", "public system-roots failed"); strings.Contains(fmt.Sprint(report), "secret") {
			t.Errorf("the password shows: %+v", report)
		}
		s.publish(t, s.ca.PEM, "", s.master.URL, s.master.Addr)
		report := chooses(t, s.user, none, "master published-ca failed", "master published-ca chosen")
		if !strings.Contains(report.Candidates[0].Reason, "HOST:PORT") {
			t.Errorf("a URL among the masters: %+v", report)
		}
	})
	t.Run("masters fall back on system roots without a published CA", func(t *testing.T) {
		s.publish(t, nil, "", s.master.Addr)
		chooses(t, s.user, rpp.Options{SystemRoots: rootsOf(s.ca.PEM)}, "master system-roots chosen")
	})
	t.Run("an IPv6 master gets its brackets", func(t *testing.T) {
		s.publish(t, s.ca.PEM, "", "::1:4219")
		report := chooses(t, dialing(s.user, map[string]string{"[::1]:4219": s.master.Addr}), none, "master published-ca chosen")
		if report.Endpoint != "https://[::1]:4219" {
			t.Error(report.Endpoint)
		}
	})
	t.Run("dead and hanging masters are passed over before their time-out", func(t *testing.T) {
		s.publish(t, s.ca.PEM, "", hangingMaster(t), deadMaster(t), hangingMaster(t), s.master.Addr)
		chooses(t, s.user, none, "master published-ca silent", "master published-ca failed", "master published-ca silent", "master published-ca chosen")
		noError(t, pullLayer(t, connected(t, s.user, none)))
	})
	t.Run("a slower master keeps its place", func(t *testing.T) {
		fast := s.proxy(t, s.ca)
		slow := brokenMaster(t, func(conn net.Conn) {
			for len(fast.Requests()) == 0 && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond) //nolint:forbidigo // It polls.
			}
			time.Sleep(50 * time.Millisecond) //nolint:forbidigo // The behaviour is a grace period, for a master that answers this much later.
			if upstream, err := net.Dial("tcp", s.master.Addr); err == nil {
				defer upstream.Close()
				go func() { _, _ = io.Copy(conn, upstream) }()
				_, _ = io.Copy(upstream, conn)
			}
		})
		s.publish(t, s.ca.PEM, "", slow, fast.Addr)
		noError(t, pullLayer(t, connected(t, s.user, none)))
		if requests := fast.Requests(); len(requests) != 1 {
			t.Errorf("the second master got more than the probe: %+v", requests)
		}
	})
	t.Run("when all fail, the error names each and why", func(t *testing.T) {
		hanging, dead := hangingMaster(t), deadMaster(t)
		s.publish(t, s.ca.PEM, s.master.URL, hanging, dead)
		_, err := rpp.Connect(t.Context(), s.user, none)
		failsWith(t, err, rpp.ErrDiscovery, "master https://"+hanging+": no answer in 3s", "master https://"+dead+": ",
			"public "+s.master.URL+": tls: failed to verify certificate")
	})
	t.Run("the probe has no credential, and requests have", func(t *testing.T) {
		master, config := s.proxy(t, s.ca), rest.CopyConfig(s.admin)
		config.BearerToken = s.user.BearerToken
		s.publish(t, s.ca.PEM, "", master.Addr)
		noError(t, pullLayer(t, connected(t, config, none)))
		probe, pull := master.Requests()[0], master.Requests()[1]
		if probe.Path != "/healthz" || len(probe.ClientCertificates) > 0 || len(probe.Header) != 1 || probe.Header.Get("User-Agent") == "" {
			t.Errorf("probe: %+v", probe)
		}
		if len(pull.ClientCertificates) == 0 || pull.Header.Get("Authorization") == "" {
			t.Errorf("pull: %+v", pull)
		}
	})
	t.Run("a redirect answers a probe, and is never followed", func(t *testing.T) {
		master, elsewhere := s.proxy(t, s.ca), s.proxy(t, s.ca)
		master.SetFaults(rpptest.Faults{Redirect: elsewhere.URL})
		s.publish(t, s.ca.PEM, "", master.Addr)
		failsWith(t, pullLayer(t, connected(t, s.user, none)), nil, "307 is a redirect")
		if requests := elsewhere.Requests(); len(requests) > 0 {
			t.Errorf("followed: %+v", requests)
		}
	})
	t.Run("flags win", func(t *testing.T) {
		other := s.proxy(t, nil)
		s.publish(t, s.ca.PEM, "", s.master.Addr, other.Addr)
		chooses(t, s.user, rpp.Options{CAFile: tempFile(t, other.CA())}, "master ca-file failed", "master ca-file chosen")
		chooses(t, s.user, rpp.Options{Insecure: true}, "master unverified chosen", "master unverified answered")

		config, reads := beforeRead(s.user, "namespaces", nil)
		failsWith(t, pullLayer(t, connected(t, config, rpp.Options{Endpoint: s.master.URL})), nil, "failed to verify certificate", "pass that as --rpp-ca-file")
		_, err := rpp.Connect(t.Context(), s.user, rpp.Options{CAFile: tempFile(t, s.proxy(t, nil).CA())})
		failsWith(t, err, rpp.ErrDiscovery, "replaces the published CA")
		_, err = rpp.Connect(t.Context(), config, rpp.Options{CAFile: tempFile(t, s.ca.PEM), Insecure: true})
		failsWith(t, err, rpp.ErrUnsupportedConfiguration, "exclude each other")
		if reads.Load() != 0 {
			t.Errorf("%d API reads", reads.Load())
		}
	})

	t.Run("rotation", func(t *testing.T) { testRotation(t, s) })
	t.Run("fallbacks", func(t *testing.T) { testFallbacks(t, s) })
}
