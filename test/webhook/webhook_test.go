package webhook

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/ordered"
	"precast.dev/precast/internal/testenv/wasmtest"
)

// goPlugin is the plugin that misbehaves on request, compressed for a ConfigMap.
type goPlugin struct {
	packed []byte
	digest string
}

func newGoPlugin(t *testing.T) goPlugin {
	module := wasmtest.Module(t)
	packed, err := wasm.Pack(module)
	check(t, err)
	return goPlugin{packed, wasm.Digest(module)}
}

// policy makes an AdmissionPolicy of the entries, with the module's ConfigMap if they use it.
func (g goPlugin) policy(entries string) string {
	text := "apiVersion: precast.dev/v1alpha1\nkind: AdmissionPolicy\nmetadata: {name: house}\nspec:\n  plugins:\n" + entries
	if !strings.Contains(entries, "MODULE") {
		return text
	}
	text = strings.ReplaceAll(text, "MODULE", fmt.Sprintf("{configMap: {name: moody, namespace: %s, key: plugin}, digest: %q, memory: 32Mi}", home, g.digest))
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: moody, namespace: %s}\nbinaryData: {plugin: %s}\n---\n%s",
		home, base64.StdEncoding.EncodeToString(g.packed), text)
}

func TestWebhook(t *testing.T) {
	namespaces, entries := []string{home, older}, olderEntries
	for _, p := range parityCases {
		namespaces, entries = append(namespaces, p.name), entries+p.entries()
	}
	module, c := newGoPlugin(t), newCluster(t, namespaces...)
	// The compiled module stays out of the user's cache.
	t.Setenv("XDG_CACHE_HOME", cacheHome(t))

	offline := map[string]outcome{}
	for _, p := range parityCases {
		offline[p.name] = p.offline(t, c, module)
	}
	stream, err := render(t, module.policy(entries+celEntries(t)+"  webhook: {namespace: "+home+"}"))
	check(t, err)
	c.install(t, stream, module.packed, wasm.DefaultCacheDir())
	sample := offline["cel"].plain
	c.eventually(t, "the API server calls both routes", func() bool { return c.denies(t, offline["sub-route"].plain, "v1.8.3") })

	for _, p := range parityCases {
		t.Run("offline and online agree/"+p.name, func(t *testing.T) { p.compare(t, c, offline[p.name]) })
	}
	t.Run("an update is judged", func(t *testing.T) {
		stored := new(appsv1.Deployment)
		check(t, c.Get(t.Context(), client.ObjectKey{Namespace: "other-operation", Name: sample.Name}, stored))
		stored.Spec.Replicas = new(int32(3))
		expectError(t, c.Update(t.Context(), stored), "v1.8.3")
	})
	t.Run("a Go plugin's fault fails one request", func(t *testing.T) { testFaults(t, c, sample) })
	t.Run("metrics name plugin and verdict", func(t *testing.T) {
		metrics, _ := c.webhook.Get("/metrics")
		if !regexp.MustCompile(`plugin="go-plugin-0".*verdict="failed".* 3\n`).MatchString(metrics) {
			t.Errorf("the three faults are not counted:\n%s", metrics)
		}
	})
	t.Run("CEL as in a ValidatingAdmissionPolicy", func(t *testing.T) { testCELTable(t, c) })
	t.Run("CEL sees a new Namespace", func(t *testing.T) { testNamespaceObject(t, c) })
	// From here on, each test replaces the policy.
	t.Run("an older object winds down", func(t *testing.T) { testWindingDown(t, c) })
	t.Run("a sidecar follows the policy", func(t *testing.T) { testSidecarFollows(t, c) })
	t.Run("reload", func(t *testing.T) { testReload(t, c, sample) })
}

// cacheHome returns an empty cache, after the commands are built with Go's own.
func cacheHome(t *testing.T) string {
	testenv.Binary(t, "precast")
	testenv.Binary(t, "precast-shim")
	return t.TempDir()
}

func (c *cluster) denies(t *testing.T, deployment *appsv1.Deployment, message string) bool {
	err := c.Create(t.Context(), deployment.DeepCopy(), client.DryRunAll)
	return err != nil && strings.Contains(err.Error(), message)
}

func testFaults(t *testing.T, c *cluster, sample *appsv1.Deployment) {
	create := func(name string) (*appsv1.Deployment, error) {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "go-plugin", Name: name}, Spec: *sample.Spec.DeepCopy()}
		return deployment, c.Create(t.Context(), deployment)
	}
	for name, want := range ordered.ByKey(map[string]string{
		"loop": "timed out after 2s", "hog": "out of memory", "panic": "asked to panic", "deny": "denied by the Go plugin",
	}) {
		t.Run(name, func(t *testing.T) {
			_, err := create(name)
			expectError(t, err, "denied the request")
			expectError(t, err, want)
			next, err := create("after-" + name)
			if err != nil || next.Labels["wasm"] != "seen" {
				t.Errorf("the next request got the labels %v and the error %v", next.Labels, err)
			}
		})
	}
}

func testReload(t *testing.T, c *cluster, sample *appsv1.Deployment) {
	c.webhook.SetPolicy(t, "plugins: [{name: freeze, cel: {expression: 'false', message: changes are frozen}}]")
	c.eventually(t, "the new policy is in force", func() bool { return c.denies(t, sample, "changes are frozen") })

	c.webhook.SetPolicy(t, "plugins: [{name: typo, builtin: no_such_builtin}]")
	c.eventually(t, "the bad policy is reported", func() bool { return strings.Contains(c.webhook.Log(), "no_such_builtin") })
	if _, ready := c.webhook.Get("/readyz"); !ready || !c.denies(t, sample, "changes are frozen") {
		t.Errorf("a bad policy did not leave the old one in force:\n%s", c.webhook.Log())
	}

	exempt := sample.DeepCopy()
	exempt.Namespace = home
	if err := c.Create(t.Context(), exempt); err != nil {
		t.Errorf("the webhook's own namespace is not exempt: %v", err)
	}
}
