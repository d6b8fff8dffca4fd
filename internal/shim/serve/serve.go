// Package serve runs an HTTP server in a pod, with certificate reloading, a separate port for health and metrics, and graceful shutdown.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

const (
	// defaultGrace is well below the default terminationGracePeriodSeconds of 30, which a sidecar shares with its controller.
	defaultGrace  = 10 * time.Second
	headerTimeout = 30 * time.Second
	// idleTimeout outlasts client-go's 90 s, so that the client is the one to close.
	idleTimeout = 2 * time.Minute
)

// Service is what a server serves. Only Handler and Log are required.
type Service struct {
	Handler http.Handler
	Log     *slog.Logger
	// Ready decides /readyz, until the shutdown begins.
	Ready func() bool
	// Drain ends long requests. It is called once the listener is closed.
	Drain func()
	// Grace is how long in-flight requests may take during shutdown before their connections are closed.
	Grace time.Duration
	// Metrics is served at /metrics.
	Metrics prometheus.Gatherer
	// HealthOnMain also serves health and metrics on the main address.
	HealthOnMain bool
	// HTTP1Only is for a handler that lets requests wait unread. Under HTTP/2 their bodies would fill
	// the connection's flow-control window, and stall the requests that are being read.
	HTTP1Only bool
	// ShutdownDelay is how long to keep serving after readiness fails, until the pod is removed from its Service's endpoints.
	ShutdownDelay time.Duration
}

// Server holds open listeners.
type Server struct {
	main, health net.Listener
	certificate  func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	watcher      *certwatcher.CertWatcher
}

// Listen reads the certificate and opens the listeners, which Serve closes.
func Listen(e Endpoints) (_ *Server, err error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	s := &Server{certificate: e.Certificate}
	if e.CertFile != "" {
		if s.watcher, err = certwatcher.New(e.CertFile, e.KeyFile); err != nil {
			return nil, fmt.Errorf("loading the certificate %s and the key %s: %w", e.CertFile, e.KeyFile, err)
		}
		s.certificate = s.watcher.GetCertificate
	}
	if s.main, err = net.Listen("tcp", e.Address); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if e.HealthAddress != "" {
		if s.health, err = net.Listen("tcp", e.HealthAddress); err != nil {
			return nil, errors.Join(fmt.Errorf("--health-listen: %w", err), s.main.Close())
		}
	}
	return s, nil
}

// URL is where the handler is served.
func (s *Server) URL() string {
	if s.certificate == nil {
		return "http://" + s.main.Addr().String()
	}
	return "https://" + s.main.Addr().String()
}

// HealthURL is where health and metrics are served, or empty.
func (s *Server) HealthURL() string {
	if s.health == nil {
		return ""
	}
	return "http://" + s.health.Addr().String()
}

// Serve runs until ctx ends or a listener fails, and then lets the requests under way finish.
func (s *Server) Serve(ctx context.Context, service Service) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failed := make(chan error, 3)
	requests := &openRequests{Handler: mainHandler(ctx, service)}
	main := newHTTPServer(requests, service.Log)
	if service.HTTP1Only {
		main.Protocols = new(http.Protocols)
		main.Protocols.SetHTTP1(true)
	}
	if s.certificate == nil {
		go func() { failed <- main.Serve(s.main) }()
	} else {
		main.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.certificate}
		go func() { failed <- main.ServeTLS(s.main, "", "") }()
	}
	if s.watcher != nil {
		go func() { failed <- s.watcher.Start(ctx) }()
	}
	if s.health != nil {
		health := newHTTPServer(healthHandler(ctx, service), service.Log)
		defer health.Close()
		go func() { failed <- health.Serve(s.health) }()
	}
	service.Log.Info("serving", "url", s.URL(), "health", s.HealthURL())

	var err error
	select {
	case <-ctx.Done():
		time.Sleep(service.ShutdownDelay)
	case err = <-failed:
		stop()
	}
	return errors.Join(err, shutDown(context.WithoutCancel(ctx), main, requests, service))
}

// newHTTPServer sets no write timeout, since a watch can stay open indefinitely.
func newHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// openRequests counts the requests under way, since http.Server.Shutdown does not wait for upgraded ones such as WebSockets.
type openRequests struct {
	http.Handler
	count atomic.Int64
}

func (o *openRequests) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.count.Add(1)
	defer o.count.Add(-1)
	o.Handler.ServeHTTP(w, r)
}

func (o *openRequests) wait(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return o.count.Load() == 0, nil })
}

func shutDown(ctx context.Context, server *http.Server, requests *openRequests, service Service) error {
	service.Log.Info("shutting down")
	grace := cmp.Or(service.Grace, defaultGrace)
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if service.Drain != nil {
		server.RegisterOnShutdown(service.Drain)
	}
	if err := cmp.Or(server.Shutdown(ctx), requests.wait(ctx)); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	service.Log.Warn("closing the connections of unfinished requests", "after", grace)
	return server.Close()
}
