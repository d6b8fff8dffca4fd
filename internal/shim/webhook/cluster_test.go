package webhook

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

func TestWhatComesFromTheCluster(t *testing.T) {
	config, ctx := testenv.APIServer(t), t.Context()
	client, err := kube.New(config)
	noError(t, err)
	source := policySource{Options: Options{
		Policy: filepath.Join(t.TempDir(), "policy.yaml"), Log: slog.New(slog.DiscardHandler),
		Connect: func() (*kube.Client, error) { return client, nil },
	}}

	t.Run("RolloutManagers", func(t *testing.T) {
		var manager unstructured.Unstructured
		noError(t, manager.UnmarshalJSON(
			[]byte(`{"apiVersion":"argoproj.io/v1alpha1","kind":"RolloutManager","metadata":{"name":"a"},"spec":{"namespaceScoped":true}}`)))
		resource, err := client.Resource(ctx, manager.GetAPIVersion(), manager.GetKind())
		noError(t, err)
		_, err = client.Objects(resource, "default").Create(ctx, &manager, metav1.CreateOptions{})
		noError(t, err)
		got, err := source.managers(ctx)
		if err != nil || len(got) != 1 || got[0].Namespace != "default" || !got[0].NamespaceScoped {
			t.Errorf("got %+v, %v", got, err)
		}
	})

	t.Run("discovery that cannot start is tried again", func(t *testing.T) {
		stranger := rest.CopyConfig(config)
		stranger.Impersonate.UserName = "stranger"
		refused := policySource{Options: source.Options}
		refused.Connect = func() (*kube.Client, error) { return kube.New(stranger) }
		mount(t, refused.Policy, "activateDiscovery: true")
		before := refused.state(ctx)
		_, err := refused.load(ctx)
		expect(t, "the missing right is named", strings.Contains(fmt.Sprint(err), "discovery lists and watches services in veradco-plugins"))
		refused.discoveryFailed = refused.discoveryFailed.Add(-2 * retryInterval)
		expect(t, "the wait ends in a change", refused.state(ctx) != before)
	})

	t.Run("a module that comes after its policy", func(t *testing.T) {
		content := []byte("\x00asm\x01\x00\x00\x00")
		module := schemas.WASMModule{ConfigMap: &schemas.WASMConfigMap{Namespace: "default", Name: "hook"}, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content))}
		mount(t, source.Policy, fmt.Sprintf("plugins: [{name: a, wasm: {configMap: {namespace: default, name: hook}, digest: %q}}]", module.Digest))
		_, err := source.load(ctx)
		expect(t, "the missing ConfigMap is named", strings.Contains(fmt.Sprint(err), `configmaps "hook" not found`))
		before := source.state(ctx)
		source.lastAttempt = time.Time{}
		expect(t, "its absence is no change", source.state(ctx) == before)

		configMap := &corev1.ConfigMap{ObjectMeta: hookMeta, BinaryData: map[string][]byte{"module": content}}
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default").Create(ctx, configMap, metav1.CreateOptions{})
		noError(t, err)
		source.lastAttempt = time.Time{}
		expect(t, "its arrival is a change", source.state(ctx) != before)
		got, err := source.liveModule(ctx, module)
		noError(t, err)
		expect(t, "the module is read", string(got) == string(content))
	})
}
