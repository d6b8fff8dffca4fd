package admission

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
)

func scaleOf(t *testing.T, group, resource string, from, to int) Request {
	const scale = "{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: d, namespace: shop}, spec: {replicas: %d}}"
	r := requestOf(t, fmt.Sprintf(scale, to), fmt.Sprintf(scale, from))
	r.Resource, r.SubResource = resource, "scale"
	r.Review = fmt.Appendf(nil, `{"request": {"subResource": "scale", "resource": {"group": %q, "version": "v1", "resource": %q}}}`, group, resource)
	return r
}

func TestScale(t *testing.T) {
	const few = "cel: {expression: 'object.spec.replicas <= 5', message: too many}, "
	for name, c := range map[string]struct {
		entry, group, resource, denial string
		from, to                       int
		isRead                         bool
	}{
		"too many":           {few + "kinds: ^Deployment$", "apps", "deployments", "too many", 2, 6, true},
		"to zero":            {few + "kinds: ^Deployment$", "apps", "deployments", "", 2, 0, true},
		"fewer than before":  {few + "kinds: ^Deployment$", "apps", "deployments", "", 9, 8, true},
		"any kind":           {few, "apps", "deployments", "too many", 2, 6, true},
		"a custom kind":      {few + "kinds: ^Widget$", "example.com", "widgets", "too many", 2, 6, true},
		"another kind":       {few + "kinds: ^Deployment$", "apps", "statefulsets", "", 2, 6, false},
		"only creations":     {few + "operations: CREATE", "apps", "deployments", "", 2, 6, false},
		"Scale by name":      {few + "kinds: '^(Deployment|Scale)$'", "apps", "deployments", "too many", 2, 6, false},
		"the parent's label": {few + "kinds: '^(Deployment|Scale)$', labels: [{key: team}]", "apps", "deployments", "too many", 2, 6, true},
		"no right to read":   {few + "labels: [{key: team}]", "apps", "replicasets", "reading the object that is scaled: forbidden", 2, 3, true},
		"an ignored failure": {few + "failurePolicy: Ignore", "apps", "replicasets", "", 2, 6, true},
	} {
		t.Run(name, func(t *testing.T) {
			isRead := false
			env := Environment{Parent: func(_ context.Context, resource schema.GroupVersionResource, _, _ string) (*node.Node, error) {
				isRead = true
				if kind, found := map[string]string{"deployments": "Deployment", "widgets": "Widget"}[resource.Resource]; found {
					return treeOf(t, templated(kind, "labels: {team: shop}", "")), nil
				}
				return nil, errors.New("forbidden")
			}}
			wantDenial(t, admit(t, chainOf(t, "plugins: [{"+c.entry+"}]", env), scaleOf(t, c.group, c.resource, c.from, c.to)), c.denial)
			if isRead != c.isRead {
				t.Errorf("the parent was read: %t", isRead)
			}
		})
	}
}

func TestAScaleTakesTheEditToItsParentsReplicas(t *testing.T) {
	env := online(func(_ context.Context, r *Request) (plugin.Result, error) {
		wantText(t, "the review", string(r.Review), `"kind":{"group":"apps","version":"v1","kind":"Deployment"}`)
		return plugin.Result{Allowed: true, Patch: []plugin.PatchOperation{
			{Op: "add", Path: "/spec/replicas", Value: 5}, {Op: "add", Path: "/spec/paused", Value: true},
		}}, nil
	})
	env.Parent = func(context.Context, schema.GroupVersionResource, string, string) (*node.Node, error) {
		return treeOf(t, templated("Deployment", "", "")), nil
	}
	request := scaleOf(t, "apps", "deployments", 2, 50)
	request.Scope = Mutating
	verdict := chainOf(t, "plugins: [{path: 'p:1', timeout: 1m}]", env).Review(t.Context(), request)
	const want = `[{"op":"add","path":"/spec","value":{"replicas":5}}]`
	if string(verdict.Patch) != want || !strings.Contains(string(verdict.Object), `"replicas":5}`) {
		t.Errorf("got %s and %s, want %s", verdict.Patch, verdict.Object, want)
	}
}
