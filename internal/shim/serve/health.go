package serve

import (
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewRegistry returns a registry that has the metrics of the process and the Go runtime.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// healthHandler serves /healthz, /readyz and /metrics. Once running ends, readiness fails but liveness
// does not, so that the kubelet lets the server drain.
func healthHandler(running context.Context, service Service) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case running.Err() != nil:
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		case service.Ready != nil && !service.Ready():
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	if service.Metrics != nil {
		mux.Handle("GET /metrics", promhttp.HandlerFor(service.Metrics, promhttp.HandlerOpts{}))
	}
	return mux
}

func mainHandler(running context.Context, service Service) http.Handler {
	if !service.HealthOnMain {
		return service.Handler
	}
	mux, health := http.NewServeMux(), healthHandler(running, service)
	mux.Handle("/", service.Handler)
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		mux.Handle(path, health)
	}
	return mux
}
