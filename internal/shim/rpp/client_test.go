package rpp

import (
	"cmp"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// clientOf connects to a server that offers HTTP/2, and trusts it unless the options have a CA file.
func clientOf(t *testing.T, config *rest.Config, opts Options, handler http.HandlerFunc) *Client {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if opts.CAFile != "" && !config.Insecure {
		config.CAData = ca
	}
	opts.Endpoint, opts.CAFile = server.URL+"/prefix/", cmp.Or(opts.CAFile, fileOf(t, string(ca)))
	client, err := Connect(t.Context(), config, opts)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestReplies(t *testing.T) {
	tags := func(c *Client) error { return errorOf(c.Tags(t.Context(), CLI)) }
	pull := func(c *Client) error { return errorOf(c.Pull(t.Context(), CLI, "v1", "linux-amd64")) }
	manifest := func(reference string) func(*Client) error {
		return func(c *Client) error { return errorOf(c.Manifest(t.Context(), CLI, reference)) }
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("{}")))
	for name, c := range map[string]struct {
		call       func(*Client) error
		status     int
		header     http.Header
		body, want string
	}{
		"tags over the cap":     {call: tags, body: strings.Repeat(" ", 4<<20+1), want: "limit of 4 MiB"},
		"tags that are no JSON": {call: tags, body: "<html>", want: "not a list of tags"},
		"manifest at the cap":   {call: manifest("v1"), body: strings.Repeat(" ", 1<<20)},
		"manifest over the cap": {call: manifest("v1"), body: strings.Repeat(" ", 1<<20+1), want: "limit of 1 MiB"},
		"right sha256":          {call: manifest(digest), body: "{}"},
		"wrong digest":          {call: manifest(digest), body: "{ }", want: ", not " + digest},
		"layer over the cap":    {call: pull, header: http.Header{"Content-Length": {"1073741825"}}, want: "limit of 1024 MiB"},
		"bad digest header":     {call: pull, header: http.Header{"Docker-Content-Digest": {"../x"}}, want: "not a digest"},
		"not found":             {call: tags, status: 404, want: ErrNotFound.Error()},
		"control characters":    {call: tags, status: 502, body: "a\x1b[2J\nb", want: "status 502: a [2J b"},
		"long complaint":        {call: tags, status: 500, body: strings.Repeat(" ", 255) + "ab", want: "status 500: a"},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.call(clientOf(t, &rest.Config{}, Options{}, func(w http.ResponseWriter, _ *http.Request) {
				maps.Copy(w.Header(), c.header)
				w.WriteHeader(cmp.Or(c.status, http.StatusOK))
				_, _ = io.WriteString(w, c.body)
			}))
			wantError(t, err, c.want)
			if c.status != 0 && !strings.HasSuffix(fmt.Sprint(err), c.want) {
				t.Errorf("%v quotes too much", err)
			}
		})
	}
}

func TestBadNamesSendNothing(t *testing.T) {
	c := clientOf(t, &rest.Config{}, Options{}, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for _, name := range []string{"", "..", "a/b", "A", "a--b", "a\n"} {
		wantError(t, errorOf(c.Tags(t.Context(), Image(pluginPrefix+name))), "not a plugin name")
	}
	for _, tag := range []string{"", "..", "-a", "a?b", "a/b", strings.Repeat("a", 129)} {
		wantError(t, errorOf(c.Manifest(t.Context(), CLI, tag)), "not a tag")
		wantError(t, errorOf(c.Pull(t.Context(), CLI, tag, "linux-amd64")), "not a tag")
	}
	wantError(t, errorOf(c.Tags(t.Context(), "other")), "neither")
	wantError(t, errorOf(c.Pull(t.Context(), CLI, "v1", "linux-arm-v7")), "not a platform")
	wantError(t, errorOf(c.Manifest(t.Context(), CLI, "sha256:abc")), "not a digest")
	wantError(t, errorOf(c.Manifest(t.Context(), CLI, "md5:"+strings.Repeat("a", 32))), "only sha256")
}

func TestKubeconfigGivesItsCredential(t *testing.T) {
	const answer = `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"t"}}`
	for name, config := range map[string]*rest.Config{
		"not its server name": {BearerToken: "t", TLSClientConfig: rest.TLSClientConfig{ServerName: "kubernetes"}},
		"from a plugin": {ExecProvider: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "echo", Args: []string{answer},
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tags, err := clientOf(t, config, Options{}, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer t" || r.URL.Path != "/prefix/v1/images/deckhouse-cli/tags" {
					t.Errorf("got %s with %v", r.URL, r.Header)
				}
				_, _ = io.WriteString(w, `{"tags":["v1","../v2"]}`)
			}).Tags(t.Context(), CLI)
			if err != nil || !slices.Equal(tags, []string{"v1"}) {
				t.Errorf("got %q, %v", tags, err)
			}
		})
	}
}

func TestKubeconfigGivesNoTrust(t *testing.T) {
	for _, insecure := range []bool{false, true} {
		config := &rest.Config{TLSClientConfig: rest.TLSClientConfig{Insecure: insecure}}
		c := clientOf(t, config, Options{CAFile: fileOf(t, "")}, http.NotFound)
		wantError(t, errorOf(c.Tags(t.Context(), CLI)), "failed to verify certificate")
	}
}

func TestHeadersHaveATimeout(t *testing.T) {
	c := clientOf(t, &rest.Config{}, Options{headerTimeout: time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	wantError(t, errorOf(c.Tags(t.Context(), CLI)), "timeout awaiting response headers")
}

func TestStalledBodyFails(t *testing.T) {
	for status, want := range map[int]string{http.StatusOK: "sent nothing for 1ms", http.StatusBadGateway: "status 502"} {
		c := clientOf(t, &rest.Config{}, Options{stallTimeout: time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		wantError(t, errorOf(c.Tags(t.Context(), CLI)), want)
		download, err := c.Pull(t.Context(), CLI, "v1", "linux-amd64")
		if err == nil {
			_, err = io.ReadAll(download.Body)
			download.Body.Close()
		}
		wantError(t, err, want)
	}
}

func TestStalledBodyThatEndsOnAbortIsNotWhole(t *testing.T) {
	body, server := io.Pipe()
	_, err := io.ReadAll(bounded(body, mebibyte, time.Millisecond, func() { server.Close() }))
	wantError(t, err, "sent nothing for 1ms")
}

func TestKubernetesVersionFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("followed with %v", r.Header) }))
	defer elsewhere.Close()
	api := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer api.Close()
	wantError(t, errorOf(KubernetesVersion(t.Context(), &rest.Config{Host: api.URL, BearerToken: "t"})), "307")
}

func TestUnsupportedOptions(t *testing.T) {
	const endpoint = "https://127.0.0.1"
	for want, opts := range map[string]Options{
		"must start with https://": {Endpoint: "http://127.0.0.1"},
		"user name or password":    {Endpoint: "https://me:secret@127.0.0.1"},
		"a query or a fragment":    {Endpoint: endpoint + "?secret"},
		"holds no PEM certificate": {Endpoint: endpoint, CAFile: fileOf(t, "text")},
		"no such file":             {Endpoint: endpoint, CAFile: filepath.Join(t.TempDir(), "missing")},
	} {
		_, err := Connect(t.Context(), &rest.Config{}, opts)
		wantError(t, err, want)
		if !errors.Is(err, ErrUnsupportedConfiguration) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: %v", opts, err)
		}
	}
}
