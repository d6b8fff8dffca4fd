package test

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/internal/model/apidefault"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// allocated are the fields that the server fills in after the mutating webhooks, with values that cannot be foretold.
var allocated = map[string][]string{
	"Service":   {"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy"},
	"Job":       {"spec.selector", "spec.template.metadata", "metadata.labels"},
	"Namespace": {"spec"},
	"DaemonSet": {"metadata.annotations"},
}

// testDefaults holds the defaults that check assumes against those of the server.
func testDefaults(t *testing.T, cluster client.Client) {
	text, err := os.ReadFile("testdata/defaults.yaml")
	check(t, err)
	for _, m := range parseManifests(t, text) {
		assumed := apidefault.Apply(node.From(m.Object))
		if m.GetKind() == "Pod" {
			assumed = apidefault.NewPod(assumed, true)
		}
		check(t, cluster.Create(t.Context(), m, client.DryRunAll))
		if difference := diff.Diff(foreseeable(t, node.From(m.Object)), foreseeable(t, assumed)); difference != "" {
			t.Errorf("%s (-server +assumed):\n%s", describe(m), difference)
		}
	}
}

func foreseeable(t *testing.T, n *node.Node) map[string]any {
	n = node.Without(object.Desired(n), "metadata", "finalizers")
	for _, field := range allocated[node.Text(n, "kind")] {
		n = node.Without(n, strings.Split(field, ".")...)
	}
	var u unstructured.Unstructured
	check(t, u.UnmarshalJSON(node.JSON(n)))
	return u.Object
}
