package input

import (
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestFilesWithATypeButNoMetadata(t *testing.T) {
	const kubeconfig = "apiVersion: v1\nkind: Config\nclusters: []\n"
	kinds := []schema.GroupKind{{Group: "precast.dev", Kind: "RenderConfig"}, {Group: "lib.projectsveltos.io", Kind: "SveltosCluster"}}
	for name, c := range map[string]struct {
		text       string
		passedOver bool
	}{
		"kubeconfig":           {kubeconfig, true},
		"Skaffold":             {"apiVersion: skaffold/v4beta6\nkind: Config\nbuild: {}\n", true},
		"Skaffold with a name": {"apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: {name: a}\n", true},
		"kind":                 {"apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nname: a\n", true},
		"kubelet":              {"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n", true},
		"unknown tool":         {"apiVersion: tool.example.com/v1\nkind: Settings\ncolour: red\n", true},
		"among manifests":      {kubeconfig + "---\n" + manifest("a"), false},
		"core group":           {"apiVersion: v1\nkind: Secret\nstringData: {}\n", false},
		"Kubernetes group":     {"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nrules: []\n", false},
		"custom resource":      {"apiVersion: example.com/v1\nkind: Issuer\nspec: {}\n", false},
		"cut after the kind":   {"apiVersion: example.com/v1\nkind: Issuer\n", false},
		"misspelt metadata":    {"apiVersion: example.com/v1\nkind: Issuer\nmetdata: {name: a}\n", false},
		"an input's group":     {"apiVersion: precast.dev/v1alpha1\nkind: Settings\nstrict: true\n", false},
		"an input's kind":      {"apiVersion: example.com/v1\nkind: SveltosClustre\npaused: true\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			objects, findings := FS(fstest.MapFS{"f.yaml": {Data: []byte(c.text)}}, ".", Options{Kinds: kinds})
			if c.passedOver && len(objects)+len(findings) > 0 || !c.passedOver && !strings.Contains(places(findings), "has no name") {
				t.Errorf("got %d objects and %q, want passed over: %t", len(objects), places(findings), c.passedOver)
			}
		})
	}
}
