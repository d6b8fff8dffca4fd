package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"precast.dev/precast/internal/shim/pki"
)

var loopback = Endpoints{Address: "127.0.0.1:0", HealthAddress: "127.0.0.1:0"}

func TestPlainHTTPNeedsLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "localhost.example:1": false,
	} {
		if err := (Endpoints{Address: address}).Validate(); (err == nil) != allowed {
			t.Errorf("%s in plain HTTP: got error %v, want allowed = %t", address, err, allowed)
		}
		if err := (Endpoints{Address: address, CertFile: "c", KeyFile: "k"}).Validate(); err != nil {
			t.Errorf("%s with TLS: %v", address, err)
		}
	}
}

func TestCertificateIsReloaded(t *testing.T) {
	e, dir := loopback, t.TempDir()
	e.CertFile, e.KeyFile = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	rotate := func() *http.Client {
		bundle, err := pki.New("test", []string{"127.0.0.1"}, time.Hour)
		noError(t, err)
		noError(t, os.WriteFile(e.CertFile, bundle.Cert, 0o600))
		noError(t, os.WriteFile(e.KeyFile, bundle.Key, 0o600))
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(bundle.CA)
		return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	}
	first := rotate()
	s, _ := start(t, e, Service{Handler: http.NotFoundHandler()})
	expect(t, first, s.URL(), "404 Not Found")
	expect(t, rotate(), s.URL(), "404 Not Found")
	expect(t, first, s.URL(), "unknown authority")
}

func TestShutdownDrainsWhileHealthyButNotReady(t *testing.T) {
	var ready atomic.Bool
	draining, finish := make(chan struct{}), make(chan struct{})
	s, stop := start(t, loopback, Service{
		Handler: stream(finish), Ready: ready.Load, Drain: func() { close(draining) }, Metrics: NewRegistry(), Grace: time.Minute,
	})
	expect(t, http.DefaultClient, s.HealthURL()+"/readyz", "not ready")
	ready.Store(true)
	expect(t, http.DefaultClient, s.HealthURL()+"/readyz", "200 OK")
	expect(t, http.DefaultClient, s.HealthURL()+"/metrics", "go_goroutines")
	reply, err := http.Get(s.URL())
	noError(t, err)
	defer reply.Body.Close()

	go stop()
	<-draining
	expect(t, http.DefaultClient, s.HealthURL()+"/readyz", "shutting down")
	expect(t, http.DefaultClient, s.HealthURL()+"/healthz", "200 OK")
	close(finish)
	if body, err := io.ReadAll(reply.Body); string(body) != "end" || err != nil {
		t.Errorf("the open request got %q, %v", body, err)
	}
}

func TestShutdownWaitsForAnUpgradedRequest(t *testing.T) {
	draining, finish := make(chan struct{}), make(chan struct{})
	defer close(finish)
	upgrade := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		noError(t, err)
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		<-finish
	}
	s, stop := start(t, loopback, Service{Handler: http.HandlerFunc(upgrade), Drain: func() { close(draining) }, Grace: time.Minute})
	reply, err := http.Get(s.URL())
	noError(t, err)
	defer reply.Body.Close()

	go stop()
	<-draining
	for range 20 { // The health port closes when Serve returns.
		expect(t, http.DefaultClient, s.HealthURL()+"/readyz", "shutting down")
	}
}

func TestShutdownCutsWhatOutlastsTheGrace(t *testing.T) {
	s, stop := start(t, loopback, Service{Handler: stream(nil), Grace: time.Millisecond})
	reply, err := http.Get(s.URL())
	noError(t, err)
	defer reply.Body.Close()
	stop()
	if _, err := io.ReadAll(reply.Body); err == nil {
		t.Error("a reply that was cut looks complete")
	}
}

func stream(finish <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		select {
		case <-finish:
			_, _ = io.WriteString(w, "end")
		case <-r.Context().Done():
		}
	}
}

func start(t *testing.T, e Endpoints, service Service) (s *Server, stop func()) {
	t.Helper()
	s, err := Listen(e)
	noError(t, err)
	service.Log = slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Serve(ctx, service) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	t.Cleanup(stop)
	return s, stop
}

// expect waits until the status, the body or the error holds want.
func expect(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	var got string
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		got = get(client, url)
		return strings.Contains(got, want), nil
	}) != nil {
		t.Fatalf("GET %s: got %q, want %q", url, got, want)
	}
}

func get(client *http.Client, url string) string {
	reply, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.Status + " " + string(body)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
