package proxy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/proxy"
)

// rig is a proxy between two hops on loopback: client, front, proxy, back, API server.
type rig struct {
	*tenant
	front, back *hop
	options     proxy.Options
	replica     atomic.Pointer[proxy.Proxy]
	client      *kubernetes.Clientset
}

func (n *tenant) rig(t *testing.T, changes ...func(*proxy.Options)) *rig {
	t.Helper()
	r := &rig{tenant: n, back: newHop(t, n.forwarder(t))}
	r.options = proxy.Options{
		Upstream:         r.back.connection(n.proxyToken),
		Namespaces:       n.namespaces,
		Recheck:          time.Minute,
		BookmarkInterval: 300 * time.Millisecond,
		Log:              slog.New(slog.DiscardHandler),
	}
	for _, change := range changes {
		change(&r.options)
	}
	r.replaceReplica(t)
	r.front = newHop(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// The label tells this proxy's goroutines from those of other cases.
		pprof.Do(req.Context(), pprof.Labels("tenant", n.home), func(context.Context) { r.replica.Load().ServeHTTP(w, req) })
	}))
	r.client = kubernetes.NewForConfigOrDie(r.connection())
	return r
}

func recheckOften(o *proxy.Options) { o.Recheck = 300 * time.Millisecond }

// replaceReplica sends new requests to a new proxy and drains the old one.
func (r *rig) replaceReplica(t *testing.T) {
	t.Helper()
	options := r.options
	options.Registerer = prometheus.NewRegistry()
	next, err := proxy.New(t.Context(), options)
	noError(t, err)
	awaitThat(t, "the proxy is ready", next.Ready)
	if old := r.replica.Swap(next); old != nil {
		old.Drain()
	}
}

// connection is the tenant's way to the proxy.
func (r *rig) connection() *rest.Config { return r.front.connection(r.token) }

// forwarder passes requests to the API server and adds no credential.
func (c *cluster) forwarder(t *testing.T) http.Handler {
	t.Helper()
	target, err := url.Parse(c.config.Host)
	noError(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.config))
	noError(t, err)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if r.Out.Body != nil { // It must be sent again if the server retires the connection.
				body, _ := io.ReadAll(r.Out.Body)
				r.Out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
				r.Out.Body, _ = r.Out.GetBody()
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "the test's hop: "+err.Error(), http.StatusBadGateway)
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
}

// hop is a TLS server that records requests and lets a fault stand in for its handler.
type hop struct {
	server      *httptest.Server
	calls       journal[call]
	openWatches atomic.Int32
	fault       atomic.Pointer[fault]
}

type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

func (h *hop) inject(f fault) { h.fault.Store(&f) }

func newHop(t *testing.T, next http.Handler) *hop {
	t.Helper()
	h := &hop{}
	h.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	h.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := callOf(r)
		h.calls.add(c)
		if c.watches() {
			h.openWatches.Add(1)
			defer h.openWatches.Add(-1)
		}
		(*h.fault.Load())(w, r, next)
	}))
	h.server.EnableHTTP2 = true
	h.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	h.server.StartTLS()
	t.Cleanup(func() {
		h.server.CloseClientConnections()
		h.server.Close()
	})
	return h
}

func (h *hop) connection(token string) *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.server.Certificate().Raw})
	return &rest.Config{Host: h.server.URL, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

// call is a request that a hop saw.
type call struct {
	path  string
	query url.Values
	token string
}

func callOf(r *http.Request) call {
	return call{r.URL.Path, r.URL.Query(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
}

func (c call) watches() bool { return c.query.Has("watch") }
func (c call) streams() bool { return c.query.Get("sendInitialEvents") == "true" }
func (c call) lists() bool   { return !c.watches() || c.streams() }
func (c call) resumes() bool { return !c.lists() }
func (c call) in(namespace string) bool {
	return strings.Contains(c.path, "/namespaces/"+namespace+"/")
}

// refuse answers as the API server does when it fails.
func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

// heldBody sends the header at once and the body when the gate opens.
type heldBody struct {
	http.ResponseWriter
	ctx  context.Context
	gate <-chan struct{}
}

func (h heldBody) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h heldBody) Write(p []byte) (int, error) {
	_ = http.NewResponseController(h.ResponseWriter).Flush()
	select {
	case <-h.gate:
		return h.ResponseWriter.Write(p)
	case <-h.ctx.Done():
		return 0, h.ctx.Err()
	}
}

// hold delays the replies to matching requests until release is called.
func (h *hop) hold(matches func(call) bool) (release func()) {
	gate := make(chan struct{})
	h.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matches(callOf(r)) {
			w = heldBody{w, r.Context(), gate}
		}
		next.ServeHTTP(w, r)
	})
	return func() { close(gate) }
}

// reply is a whole response.
type reply struct {
	code              int
	contentType, body string
}

func exchange(t *testing.T, config *rest.Config, method, path, accept string) reply {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	noError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), longestWait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(config.Host, "/")+path, nil)
	noError(t, err)
	request.Header.Set("Accept", accept)
	response, err := client.Do(request)
	noError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	noError(t, err)
	return reply{response.StatusCode, response.Header.Get("Content-Type"), string(body)}
}
