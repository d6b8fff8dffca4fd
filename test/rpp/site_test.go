// Package rpp_test runs the registry-packages-proxy's client against a real API server.
package rpp_test

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	rppconfig "precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv"
)

// site is a cluster that has what precast renders for its one master.
type site struct {
	admin *rest.Config
	api   *kubernetes.Clientset
	// user is bound to the rendered role and nothing else; stranger is bound to nothing.
	user, stranger *rest.Config
	ca             *rpptest.CA
	master         *rpptest.Server
}

func newSite(t *testing.T) *site {
	s := &site{admin: testenv.APIServer(t), ca: rpptest.NewCA(t)}
	s.admin.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	s.api = kubernetes.NewForConfigOrDie(s.admin)
	_, err := s.api.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: named(rppconfig.Namespace)}, metav1.CreateOptions{})
	noError(t, err)
	s.user, s.stranger = s.account(t, "user"), s.account(t, "stranger")
	s.master = s.proxy(t, s.ca)

	_, port, _ := net.SplitHostPort(s.master.Addr)
	s.kubectl(t, render(t, fmt.Sprintf("addresses: [127.0.0.1], port: %s, caBundle: %q", port, s.ca.PEM), "user"), "create")
	return s
}

// render returns the objects of a proxy with those fields, for one of the site's accounts.
func render(t *testing.T, fields, account string) string {
	input := tempFile(t, fmt.Appendf(nil, `apiVersion: precast.dev/v1alpha1
kind: RegistryPackagesProxy
metadata: {name: proxy}
spec: {%s, subjects: [{kind: ServiceAccount, name: %s, namespace: %s}]}
`, fields, account, rppconfig.Namespace))
	rendered, err := exec.Command(testenv.Binary(t, "precast"), "render", input).Output()
	noError(t, err)
	return string(rendered)
}

// kubectl runs a verb on manifests, as the administrator.
func (s *site) kubectl(t *testing.T, manifests string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "kubectl"),
		append(args, "--kubeconfig", testenv.Kubeconfig(t, s.admin), "--cache-dir", t.TempDir(), "--validate=false", "-f", "-")...)
	cmd.Stdin = strings.NewReader(manifests)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func (s *site) account(t *testing.T, name string) *rest.Config {
	accounts := s.api.CoreV1().ServiceAccounts(rppconfig.Namespace)
	_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(name)}, metav1.CreateOptions{})
	noError(t, err)
	token, err := accounts.CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	noError(t, err)
	return s.withToken(token.Status.Token)
}

func (s *site) withToken(token string) *rest.Config {
	config := rest.AnonymousClientConfig(s.admin)
	config.BearerToken = token
	return config
}

// proxy starts a server that holds d8 v1.0.0, and authorises as kube-rbac-proxy does.
func (s *site) proxy(t *testing.T, ca *rpptest.CA) *rpptest.Server {
	server := rpptest.Start(t, rpptest.Options{CA: ca, RequestClientCertificate: true, Authorize: s.review})
	server.Push(string(rpp.CLI), "v1.0.0", rpptest.Image{Layer: []byte("layer")})
	return server
}

func (s *site) review(r *http.Request) int {
	token, err := s.api.AuthenticationV1().TokenReviews().Create(r.Context(), &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")},
	}, metav1.CreateOptions{})
	if err != nil || !token.Status.Authenticated {
		return http.StatusUnauthorized
	}
	access, err := s.api.AuthorizationV1().SubjectAccessReviews().Create(r.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: token.Status.User.Username, Groups: token.Status.User.Groups,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: "d8-cloud-instance-manager", Verb: "get", Group: "apps",
				Resource: "deployments", Subresource: "cli-binary", Name: "registry-packages-proxy",
			},
		},
	}, metav1.CreateOptions{})
	if err != nil || !access.Status.Allowed {
		return http.StatusForbidden
	}
	return http.StatusOK
}

// publish replaces the ConfigMap. Its input has one port for all masters, which servers on loopback cannot share.
func (s *site) publish(t *testing.T, ca []byte, public string, masters ...string) {
	s.publishData(t, rppconfig.Config{Endpoints: masters, CA: string(ca), PublicEndpoint: public}.Encode())
}

func (s *site) publishData(t *testing.T, data map[string]string) {
	configMap := &corev1.ConfigMap{ObjectMeta: named(rppconfig.ConfigMapName), Data: data}
	_, err := s.api.CoreV1().ConfigMaps(rppconfig.Namespace).Update(t.Context(), configMap, metav1.UpdateOptions{})
	noError(t, err)
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// beforeRead calls hook before each API request whose path holds resource, and counts those.
func beforeRead(config *rest.Config, resource string, hook func(count int32, r *http.Request)) (*rest.Config, *atomic.Int32) {
	config, count := rest.CopyConfig(config), new(atomic.Int32)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTrip(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "/"+resource) {
				if n := count.Add(1); hook != nil {
					hook(n, r)
				}
			}
			return next.RoundTrip(r)
		})
	})
	return config, count
}

// dialing leads connections for some addresses to servers of the test's own.
func dialing(config *rest.Config, routes map[string]string) *rest.Config {
	config = rest.CopyConfig(config)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, cmp.Or(routes[address], address))
	}
	return config
}

// brokenMaster returns an address that treats each connection so, and then closes it.
func brokenMaster(t *testing.T, treat func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				treat(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func deadMaster(t *testing.T) string { return brokenMaster(t, func(net.Conn) {}) }

func hangingMaster(t *testing.T) string {
	return brokenMaster(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
}

func rootsOf(pem []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(pem)
	return pool
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func tempFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	noError(t, os.WriteFile(path, content, 0o600))
	return path
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// failsWith wants an error that says each text, and is no sentinel but kind, which may be nil.
func failsWith(t *testing.T, err, kind error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	for _, sentinel := range []error{rpp.ErrUnsupportedConfiguration, rpp.ErrDiscovery, rpp.ErrUnauthorized, rpp.ErrForbidden, rpp.ErrNotFound} {
		if got := errors.Is(err, sentinel); got != errors.Is(kind, sentinel) {
			t.Errorf("errors.Is(%q, %q) = %t", err, sentinel, got)
		}
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q lacks %q", err, text)
		}
	}
}
