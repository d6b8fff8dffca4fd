package e2e

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/testenv"
)

// A hook answers one request, most often by calling server. Several may run at once.
type hook func(w http.ResponseWriter, r *http.Request, server http.Handler)

// interceptor is a proxy on loopback in front of the API server. It lasts as long as the spec.
type interceptor struct {
	Kubeconfig string

	mutex   sync.Mutex
	written []string
	read    map[string]int
}

// intercept starts an interceptor. With a nil hook it only records.
func intercept(handle hook) *interceptor {
	GinkgoHelper()
	server := passToServer(admin)
	if handle == nil {
		handle = func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }
	}

	i := &interceptor{read: map[string]int{}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client is gone.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		i.record(r)
		handle(w, r, server)
	}))
	DeferCleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	i.Kubeconfig = testenv.Kubeconfig(GinkgoTB(), &rest.Config{Host: front.URL})
	return i
}

func passToServer(as *rest.Config) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(as.Host)))
	proxy.Transport = must(rest.TransportFor(as))
	proxy.FlushInterval = -1
	proxy.ErrorLog = log.New(GinkgoWriter, "interceptor: ", 0)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Where it sees a server, the proxy panics when a client ends a watch, and GinkgoRecover takes that for a failure.
		proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), http.ServerContextKey, nil)))
	})
}

// isWrite reports whether a request could change what is stored. Dry runs and access reviews cannot.
func isWrite(r *http.Request) bool {
	if r.Method == http.MethodGet || r.URL.Query().Has("dryRun") || strings.HasPrefix(r.URL.Path, "/apis/authorization.k8s.io/") {
		return false
	}
	return r.Method != http.MethodDelete || !bytes.Contains(bodyOf(r), []byte(`"dryRun"`))
}

// bodyOf returns the body of an intercepted request, and leaves it to be read again.
func bodyOf(r *http.Request) []byte {
	return must(io.ReadAll(must(r.GetBody())))
}

func (i *interceptor) record(r *http.Request) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if isWrite(r) {
		i.written = append(i.written, r.Method+" "+r.URL.Path)
	} else if r.Method == http.MethodGet {
		i.read[path.Base(r.URL.Path)]++
	}
}

// readsOf counts the requests for an object of that name, and so shows that a run is polling it.
func (i *interceptor) readsOf(name string) int {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.read[name]
}

// writes returns "METHOD PATH" of every write so far, in order of arrival.
func (i *interceptor) writes() []string {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return slices.Clone(i.written)
}

// shim runs precast-shim through the interceptor.
func (i *interceptor) shim(stream string, args ...string) outcome {
	GinkgoHelper()
	return startShim(i.Kubeconfig, stream, args...).wait()
}
