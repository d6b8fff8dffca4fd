package rollouts

import (
	"slices"
	"testing"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func TestRead(t *testing.T) {
	const manager, deployment = `"apiVersion": "argoproj.io/v1alpha1", "kind": "RolloutManager"`, `"apiVersion": "apps/v1", "kind": "Deployment"`
	args := func(list string) string { return `"template": {"spec": {"containers": [{"args": [` + list + `]}]}}` }
	tests := map[string]struct {
		kind, annotations, spec string
		namespaced, unreadable  bool
		namespaces              []string
	}{
		"a plain manager":     {kind: manager},
		"namespaceScoped":     {kind: manager, spec: `"namespaceScoped": true`, namespaced: true},
		"the bare flag":       {kind: deployment, spec: args(`"--namespaced"`), namespaced: true},
		"the last flag wins":  {kind: deployment, spec: args(`"--namespaced", "--namespaced=false"`)},
		"its own is added":    {kind: deployment, annotations: `"precast.dev/namespaces": "z, a,z"`, namespaces: []string{"a", "own", "z"}},
		"an empty annotation": {kind: manager, annotations: `"precast.dev/namespaces": ""`, namespaces: []string{"own"}, unreadable: true},
		"a wildcard":          {kind: manager, annotations: `"precast.dev/namespaces": "a,*"`, namespaces: []string{"own"}, unreadable: true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			n, err := node.FromJSON([]byte(`{` + test.kind + `, "metadata": {"name": "m", "namespace": "own", "annotations": {` +
				test.annotations + `}}, "spec": {` + test.spec + `}}`))
			if err != nil {
				t.Fatal(err)
			}
			m := Read(object.New(n))
			if m.NamespaceScoped != test.namespaced || !slices.Equal(m.Namespaces, test.namespaces) || (m.Unreadable != nil) != test.unreadable {
				t.Errorf("got %+v", m)
			}
		})
	}
}
