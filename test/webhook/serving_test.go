package webhook

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// servingPolicy takes the address of a gRPC plugin that never answers.
const servingPolicy = `
  - {name: mirror, builtin: registry_cache, kinds: ^Pod$, configuration: 'replacements: [{find: ^docker.io/, replace: mirror.example/}]'}
  - {name: slow, path: "%[1]s", kinds: ^ConfigMap$, scope: Validating, labels: [{key: slow}], timeout: 1m, failurePolicy: Ignore}
  - {name: slower, path: "%[1]s", kinds: ^ConfigMap$, scope: Validating, labels: [{key: slow}], timeout: 1m, failurePolicy: Ignore}
  - {name: gate, kinds: ^ConfigMap$, scope: ^Valid, cel: {expression: 'object.metadata.name != "bad"', message: a bad name}}
  webhook: {namespace: ` + home + `, timeoutSeconds: 2, veradcoMetrics: true}
---
apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: little-room}
spec:
  target: {kind: Deployment}
  patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --max-inflight-bytes=200000}'
`

func TestServing(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	plugin := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, call grpc.ServerStream) error {
		<-call.Context().Done()
		return call.Context().Err()
	}))
	go func() { _ = plugin.Serve(silent) }()
	defer plugin.Stop()
	c := newCluster(t, home, "shop")
	stream, err := render(t, goPlugin{}.policy(fmt.Sprintf(servingPolicy, silent.Addr())))
	check(t, err)
	c.install(t, stream, nil, t.TempDir())
	c.eventually(t, "the policy is in force", func() bool {
		return strings.Contains(fmt.Sprint(c.try(t, configMapOf("bad", 0, nil))), "a bad name")
	})

	t.Run("ignored plugins that hang leave time for the rest", func(t *testing.T) {
		check(t, c.try(t, configMapOf("good", 0, slow)))
		expectError(t, c.try(t, configMapOf("bad", 0, slow)), "a bad name")
	})
	t.Run("veradco's metrics", func(t *testing.T) {
		const labels = `{allowed="false",dry_run="false",error="false",group="",kind="ConfigMap",name="NotUsed",namespace="shop",` +
			`operation="CREATE",plugin="gate",scope="^Valid",version="v1"`
		metrics, _ := c.webhook.Get("/metrics")
		for _, want := range []string{"veradco_plugins_executions" + labels + "}", "veradco_plugin_execution_time_bucket" + labels + `,le="5e+08"}`} {
			if !strings.Contains(metrics, want) {
				t.Errorf("no %s in:\n%s", want, metrics)
			}
		}
	})
	t.Run("large reviews wait for room, and small ones pass them", func(t *testing.T) { testRoom(t, c) })
	t.Run("a container that a later webhook adds is edited", func(t *testing.T) { testReinvocation(t, c) })
}

var slow = map[string]string{"slow": "true"}

func configMapOf(name string, size int, labels map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: labels}, Data: map[string]string{"text": strings.Repeat("x", size)},
	}
}

func (c *cluster) try(t *testing.T, o client.Object) error {
	return c.Create(t.Context(), o, client.DryRunAll)
}

func testRoom(t *testing.T, c *cluster) {
	const large = 150_000
	var configuration admissionv1.ValidatingWebhookConfiguration
	check(t, c.Get(t.Context(), client.ObjectKey{Name: installName}, &configuration))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	direct := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: installName + "." + home + ".svc"}}}

	// This review names no time-out, so it keeps its room for as long as the test needs.
	object, err := json.Marshal(configMapOf("first", large, slow))
	check(t, err)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.webhook.URL+"/validate", strings.NewReader(fmt.Sprintf(
		`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"operation":"CREATE","kind":{"kind":"ConfigMap"},"object":%s}}`, object)))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	go func() {
		if reply, err := direct.Do(request); err == nil {
			_ = reply.Body.Close()
		}
	}()

	c.eventually(t, "a second large review is turned away", func() bool {
		return strings.Contains(fmt.Sprint(c.try(t, configMapOf("second", large, nil))), "too many reviews are under way")
	})
	check(t, c.try(t, configMapOf("small", 1000, nil)))
	leave()
	c.eventually(t, "the room is free again", func() bool { return c.try(t, configMapOf("second", large, nil)) == nil })
}

func testReinvocation(t *testing.T, c *cluster) {
	injector := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var review reviewv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &reviewv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(reviewv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "add", "path": "/spec/containers/-", "value": {"name": "mesh", "image": "docker.io/acme/mesh:1"}}]`),
		}
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(review)
	}))
	defer injector.Close()
	var later admissionv1.MutatingWebhookConfiguration
	check(t, c.Get(t.Context(), client.ObjectKey{Name: installName}, &later))
	later.ObjectMeta, later.Webhooks[0].ReinvocationPolicy = metav1.ObjectMeta{Name: "zz-mesh"}, nil
	later.Webhooks[0].ClientConfig = admissionv1.WebhookClientConfig{
		URL: &injector.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: injector.Certificate().Raw}),
	}
	check(t, c.Create(t.Context(), &later))
	check(t, client.IgnoreAlreadyExists(c.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "default"}})))

	var pod corev1.Pod
	c.eventually(t, "the container is added", func() bool {
		pod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app"}}
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "docker.io/acme/app:1"}}
		return c.try(t, &pod) == nil && len(pod.Spec.Containers) == 2
	})
	if got := pod.Spec.Containers[0].Image + " " + pod.Spec.Containers[1].Image; got != "mirror.example/acme/app:1 mirror.example/acme/mesh:1" {
		t.Errorf("got the images %s", got)
	}
}
