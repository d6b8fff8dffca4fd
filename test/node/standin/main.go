// Command standin takes the place of images that the test node cannot pull.
// It ignores its arguments, answers a Sveltos agent's probes, and relays /api/ to the API server as any in-cluster client would reach it.
package main

import (
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
)

func main() {
	api, err := inClusterRelay()
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("GET /api/", api)
	for _, probe := range []string{"/healthz", "/readyz"} {
		http.HandleFunc(probe, func(http.ResponseWriter, *http.Request) {})
	}
	log.Fatal(http.ListenAndServe(":9440", nil))
}

func inClusterRelay() (http.Handler, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }}, nil
}
