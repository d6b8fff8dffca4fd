package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/util/wait"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/testenv/ordered"
	"precast.dev/precast/schemas"
)

const podReview = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u1","operation":"CREATE",
"kind":{"version":"v1","kind":"Pod"},"namespace":"shop","name":"web",
"object":{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"spec":{"containers":[{"name":"web","image":"docker.io/web:1"}]}}}}`

func denying(message string) string {
	return fmt.Sprintf("plugins: [{name: gate, cel: {expression: 'false', message: %q}}]\n", message)
}

func TestRoutes(t *testing.T) {
	w, _ := start(t, `plugins:
- name: mirror
  builtin: registry_cache
  configuration: "replacements: [{find: ^docker.io, replace: mirror.example}]"
- {name: gate, scope: Validating, endpoints: /pods$, cel: {expression: 'request.name != "db"', message: no databases}}
`)
	db := strings.Replace(podReview, `"name":"web"`, `"name":"db"`, 1)
	for name, c := range ordered.ByKey(map[string]struct {
		path, body string
		code       int
		want       string
	}{
		"allowed":             {"/validate", podReview, 200, `"response":{"uid":"u1","allowed":true}`},
		"edited":              {"/mutate/pods?timeout=10s", podReview, 200, `"patchType":"JSONPatch"`},
		"denied":              {"/validate/pods", db, 200, `no databases","reason":"Forbidden","code":403`},
		"another sub-route":   {"/validate/others", db, 200, `"allowed":true`},
		"an unknown route":    {"/validate/jobs", podReview, 404, "not found"},
		"not JSON":            {"/validate", "{", 400, "not an AdmissionReview"},
		"an old version":      {"/validate", strings.Replace(podReview, "io/v1", "io/v1beta1", 1), 400, "admissionReviewVersions"},
		"no request":          {"/validate", `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}`, 400, "no request"},
		"no operation":        {"/validate", strings.Replace(podReview, "CREATE", "", 1), 400, "request.operation"},
		"over the body limit": {"/validate", podReview + strings.Repeat(" ", 4096), 413, "--max-body-bytes"},
	}) {
		t.Run(name, func(t *testing.T) {
			if reply := post(w, c.path, c.body); reply.Code != c.code || !strings.Contains(reply.Body.String(), c.want) {
				t.Errorf("got %d %s, want %d %s", reply.Code, reply.Body, c.code, c.want)
			}
		})
	}
}

func TestReloadKeepsTheLastGoodPolicy(t *testing.T) {
	w, metrics := start(t, denying("first"))
	for _, step := range []struct{ name, policy, want, metric string }{
		{"a change", denying("second"), "second", `plugin_calls_total{dry_run="false",plugin="gate",verdict="denied"} 1`},
		{"a bad pattern", "plugins: [{name: a, builtin: generic, kinds: '('}]", "second", "policy_rejected 1"},
		{"an empty file", "", "second", `plugin_duration_seconds_count{plugin="gate"} 3`},
		{"a repair among other documents", "---\nkind: ConfigMap\n---\n" + denying("third") + "---\n", "third", "policy_rejected 0"},
	} {
		mount(t, w.opts.Policy, step.policy)
		w.policy.Poll()
		w.policy.Poll()
		if got := post(w, "/validate", podReview).Body.String(); !strings.Contains(got, step.want) {
			t.Errorf("%s: got %s, want %s", step.name, got, step.want)
		}
		expect(t, step.name+" shows as "+step.metric, strings.Contains(post(metrics, "/", "").Body.String(), step.metric))
	}
}

func TestReloadDoesNotWaitForAReviewUnderWay(t *testing.T) {
	w, _ := start(t, denying("first"))
	busy := w.acquire()
	defer busy.use.RUnlock()
	mount(t, w.opts.Policy, denying("second"))
	w.policy.Refresh()
	expect(t, "the new policy answers", strings.Contains(post(w, "/validate", podReview).Body.String(), "second"))
}

func TestModulesBesideThePolicy(t *testing.T) {
	source := policySource{Options: Options{Policy: filepath.Join(t.TempDir(), "policy.yaml"), Connect: noCluster}}
	mount(t, source.Policy, "plugins: [{name: a, wasm: {file: a.wasm}}]\n---\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\nbinaryData: {m: aW5saW5l}\n")
	before := source.state(t.Context())
	noError(t, os.WriteFile(source.resolve("a.wasm"), []byte("beside"), 0o600))
	expect(t, "a module's arrival is a change", source.state(t.Context()) != before)
	noError(t, os.WriteFile(source.resolve("a.wasm.part-2"), []byte(" it"), 0o600))
	file, err := readPolicyFile(source.Policy)
	noError(t, err)
	for want, module := range ordered.ByKey(map[string]schemas.WASMModule{
		"beside":           {File: "a.wasm"},
		"inline":           {ConfigMap: &schemas.WASMConfigMap{Name: "a"}},
		`has no key "x"`:   {ConfigMap: &schemas.WASMConfigMap{Name: "a", Key: "x"}},
		"a.part-2, a part": {ConfigMap: &schemas.WASMConfigMap{Name: "a"}, Parts: 2},
		"beside it":        {File: "a.wasm", Parts: 2},
		"no cluster here":  {ConfigMap: &schemas.WASMConfigMap{Name: "a", Namespace: "other"}},
	}) {
		if data, err := source.module(t.Context(), file, module); !strings.Contains(fmt.Sprint(string(data), err), want) {
			t.Errorf("got %q, %v, want %s", data, err, want)
		}
	}
}

func TestOnlyTheCodeThatWasBuiltRuns(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, wasm.BuiltName([]byte("x"))), []byte("built"), 0o600))
	for code, want := range ordered.ByKey(map[string]string{"eA==": "the module does not compile", "eQ==": "takes a new pod"}) {
		options := Options{Policy: filepath.Join(t.TempDir(), "policy.yaml"), BuiltPlugins: dir, Connect: noCluster, Log: slog.New(slog.DiscardHandler)}
		mount(t, options.Policy, "plugins: [{code: "+code+"}]")
		if _, err := (&policySource{Options: options}).load(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// start returns a webhook and the handler of its metrics.
func start(t *testing.T, policy string) (*Webhook, http.Handler) {
	path, registry := filepath.Join(t.TempDir(), "policy.yaml"), prometheus.NewRegistry()
	mount(t, path, policy)
	ctx := context.WithoutCancel(t.Context())
	w, err := New(ctx, Options{Policy: path, MaxBodyBytes: 4096, Connect: noCluster, Registerer: registry, Log: slog.New(slog.DiscardHandler)})
	noError(t, err)
	t.Cleanup(func() { w.Close(ctx) })
	return w, promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func noCluster() (*kube.Client, error) { return nil, errors.New("no cluster here") }

// mount swaps a symlink, as the kubelet does for a ConfigMap.
func mount(t *testing.T, path, text string) {
	target := filepath.Join(t.TempDir(), "content")
	noError(t, errors.Join(os.WriteFile(target, []byte(text), 0o600), os.Symlink(target, path+".new"), os.Rename(path+".new", path)))
}

func post(handler http.Handler, path, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(reply, request)
	return reply
}

func eventually(t *testing.T, claim string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) { return holds(), nil })
	expect(t, claim, err == nil)
}

func expect(t *testing.T, claim string, holds bool) {
	t.Helper()
	if !holds {
		t.Fatalf("not so: %s", claim)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
