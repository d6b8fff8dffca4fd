package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/proxy"
)

func (c *cluster) testPassingThrough(t *testing.T) {
	r := c.settledTenant(t, "a").rig(t, func(o *proxy.Options) { o.Upstream = c.config })
	namespace := r.namespaces[0]

	t.Run("protobuf", func(t *testing.T) {
		sent := &corev1.ConfigMap{ObjectMeta: named("binary"), BinaryData: map[string][]byte{"bytes": {0, '\n', 0xff}}}
		var contentType string
		body, err := r.client.CoreV1().RESTClient().Post().UseProtobufAsDefault().Namespace(namespace).Resource("configmaps").
			Body(sent).Do(t.Context()).ContentType(&contentType).Raw()
		noError(t, err)
		var got corev1.ConfigMap
		noError(t, runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &got))
		if contentType != runtime.ContentTypeProtobuf || !slices.Equal(got.BinaryData["bytes"], sent.BinaryData["bytes"]) {
			t.Errorf("got %s holding %v", contentType, got.BinaryData)
		}
	})

	// The server retires an HTTP/2 connection that carried an unauthenticated request, and callers share connections.
	t.Run("writes beside unauthenticated requests", func(t *testing.T) {
		const rounds = 40
		refused := func(t *testing.T) {
			t.Helper()
			for range rounds {
				exchange(t, r.front.connection("unknown"), http.MethodGet, "/version", "application/json")
			}
		}
		all := cases{"refused": refused}
		for i := range 4 {
			all[fmt.Sprint("writer ", i)] = func(t *testing.T) {
				for range rounds {
					_, err := r.client.CoreV1().ConfigMaps(namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("trial")},
						metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
					noError(t, err)
				}
			}
		}
		together(t, all)
	})

	// A watch over a WebSocket is the one upgrade that needs no kubelet.
	t.Run("upgrade", func(t *testing.T) {
		address := strings.Replace(r.front.server.URL, "https", "wss", 1) +
			"/api/v1/namespaces/" + namespace + "/configmaps?watch=1&fieldSelector=metadata.name%3Dlive"
		config, err := websocket.NewConfig(address, r.front.server.URL)
		noError(t, err)
		config.Header.Set("Authorization", "Bearer "+r.token)
		config.TlsConfig, err = rest.TLSConfigFor(r.connection())
		noError(t, err)
		socket, err := config.DialContext(t.Context())
		noError(t, err)
		defer socket.Close()
		noError(t, socket.SetDeadline(time.Now().Add(longestWait)))

		r.create(t, namespace, "live")
		var event metav1.WatchEvent
		noError(t, websocket.JSON.Receive(socket, &event))
		if event.Type != "ADDED" || !strings.Contains(string(event.Object.Raw), `"name":"live"`) {
			t.Errorf("got %s %s", event.Type, event.Object.Raw)
		}
	})

	for _, request := range []struct {
		name, token, method, path string
		code                      int
	}{
		{"unknown token", "unknown", http.MethodGet, allConfigMaps, http.StatusUnauthorized},
		{"cluster-scoped kind", r.token, http.MethodGet, "/api/v1/nodes", http.StatusForbidden},
		{"watch of a cluster-scoped kind", r.token, http.MethodGet, "/api/v1/namespaces?watch=true", http.StatusForbidden},
		{"unknown kind", r.token, http.MethodGet, "/apis/absent.example/v1/things", http.StatusForbidden},
		{"foreign namespace", r.token, http.MethodGet, "/api/v1/namespaces/default/configmaps", http.StatusForbidden},
		{"deletecollection", r.token, http.MethodDelete, allConfigMaps, http.StatusForbidden},
		{"an administrator's deletecollection", c.proxyToken, http.MethodDelete, allConfigMaps, http.StatusMethodNotAllowed},
		{"one object", r.token, http.MethodGet, "/api/v1/namespaces/" + namespace + "/configmaps/seed", http.StatusOK},
	} {
		t.Run(request.name, func(t *testing.T) {
			direct := rest.AnonymousClientConfig(c.config)
			direct.BearerToken = request.token
			want := exchange(t, direct, request.method, request.path, "application/json")
			if got := exchange(t, r.front.connection(request.token), request.method, request.path, "application/json"); got != want || got.code != request.code {
				t.Errorf("want the server's own %d:\n got %v\nwant %v", request.code, got, want)
			}
		})
	}
}
