package rollouts

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

func cluster(namespace, name string) Manager {
	return Manager{ID: object.ID{Kind: schemas.KindRolloutManager, Namespace: namespace, Name: name}}
}

func namespaced(namespace, name string) Manager {
	return Manager{ID: cluster(namespace, name).ID, NamespaceScoped: true}
}

func confined(namespace, name string, others ...string) Manager {
	return Manager{ID: cluster(namespace, name).ID, Namespaces: slices.Sorted(slices.Values(append(others, namespace)))}
}

func TestCheck(t *testing.T) {
	type codes = map[string][]finding.Rule
	scope, unlisted := InvalidRolloutManagerScope, InvalidRolloutManagerNamespace
	multiple, duplicate := MultipleClusterScopedRolloutManager, DuplicateRolloutManager
	overlap := OverlappingRolloutManagers
	tests := map[string]struct {
		managers []Manager
		allowed  schemas.AllowedScope
		listed   []string
		want     codes
	}{
		"none":                {want: codes{}},
		"one for the cluster": {managers: []Manager{cluster("a", "m")}, want: codes{}},
		"one per namespace":   {managers: []Manager{namespaced("a", "m"), namespaced("b", "m")}, want: codes{}},
		"two for the cluster": {managers: []Manager{cluster("a", "m"), cluster("a", "n")}, want: codes{"a/m": {multiple}, "a/n": {multiple}}},
		"a mix":               {managers: []Manager{cluster("a", "m"), namespaced("b", "m")}, want: codes{"a/m": {scope}, "b/m": {scope}}},
		"a shared namespace spares the others": {
			managers: []Manager{namespaced("a", "m"), namespaced("b", "m"), namespaced("a", "n")},
			want:     codes{"a/m": {duplicate}, "a/n": {duplicate}},
		},
		"namespace scope forbidden": {managers: []Manager{namespaced("a", "m")}, allowed: schemas.ScopeCluster, want: codes{"a/m": {scope}}},
		"cluster scope forbidden, whatever the list": {
			managers: []Manager{cluster("a", "m")}, allowed: schemas.ScopeNamespace, listed: []string{"b"}, want: codes{"a/m": {scope}},
		},
		"listed":                           {managers: []Manager{cluster("a", "m")}, listed: []string{"b", "a"}, want: codes{}},
		"a star is no wildcard":            {managers: []Manager{cluster("a", "m")}, listed: []string{"*"}, want: codes{"a/m": {unlisted}}},
		"the list spares namespace scope":  {managers: []Manager{namespaced("a", "m")}, listed: []string{"b"}, want: codes{}},
		"confined beside namespace-scoped": {managers: []Manager{confined("a", "m", "x"), confined("b", "m", "y"), namespaced("c", "m")}, want: codes{}},
		"an overlap spares the others": {
			managers: []Manager{confined("a", "m", "x"), confined("b", "m", "x"), confined("c", "m", "y")}, want: codes{"a/m": {overlap}, "b/m": {overlap}},
		},
		"another manager's own namespace": {managers: []Manager{confined("a", "m", "b"), namespaced("b", "m")}, want: codes{"a/m": {overlap}, "b/m": {overlap}}},
		"confined neighbours": {
			managers: []Manager{confined("a", "m", "x"), confined("a", "n", "x")}, want: codes{"a/m": {duplicate}, "a/n": {duplicate}},
		},
		"confined beside cluster-scoped": {managers: []Manager{confined("a", "m"), cluster("b", "m")}, want: codes{"a/m": {scope}, "b/m": {scope}}},
		"confined and namespace-scoped at once": {
			managers: []Manager{{ID: cluster("a", "m").ID, NamespaceScoped: true, Namespaces: []string{"a", "x"}}}, want: codes{"a/m": {scope}},
		},
		"confined is not namespace scope": {managers: []Manager{confined("a", "m")}, allowed: schemas.ScopeNamespace, want: codes{"a/m": {scope}}},
		"confined needs only its own namespace listed": {
			managers: []Manager{confined("a", "m", "x"), confined("b", "m")}, allowed: schemas.ScopeCluster, listed: []string{"a"}, want: codes{"b/m": {unlisted}},
		},
		"every reason, in order": {
			managers: []Manager{cluster("a", "m"), cluster("b", "m"), namespaced("c", "m")}, listed: []string{"a"},
			want: codes{"a/m": {scope, multiple}, "b/m": {scope, unlisted, multiple}, "c/m": {scope}},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := codes{}
			for id, violations := range Check(test.managers, schemas.RolloutsSettings{AllowedScope: test.allowed, ClusterScopedNamespaces: test.listed}) {
				for _, v := range violations {
					key := Manager{ID: id}.name()
					got[key] = append(got[key], v.Rule)
				}
			}
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestMessagesNameEveryManagerInAnyOrder(t *testing.T) {
	tests := map[string]struct {
		managers []Manager
		allowed  schemas.AllowedScope
	}{
		"rivals":          {managers: []Manager{cluster("a", "m"), cluster("b", "m"), cluster("c", "m")}},
		"an overlap":      {managers: []Manager{confined("a", "m", "c"), confined("b", "m", "c"), namespaced("c", "m")}},
		"neighbours":      {managers: []Manager{namespaced("a", "m"), namespaced("a", "n")}},
		"a mix":           {managers: []Manager{cluster("a", "m"), namespaced("b", "m")}},
		"a forbidden mix": {managers: []Manager{cluster("a", "m"), namespaced("b", "m")}, allowed: schemas.ScopeCluster},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			settings := schemas.RolloutsSettings{AllowedScope: test.allowed}
			refused := Check(test.managers, settings)
			for _, m := range test.managers {
				for _, involved := range test.managers {
					if message := refused[m.ID][0].Message; !strings.Contains(message, involved.name()) {
						t.Errorf("%q does not name %s", message, involved.name())
					}
				}
			}
			slices.Reverse(test.managers)
			if reversed := Check(test.managers, settings); !reflect.DeepEqual(reversed, refused) {
				t.Errorf("in reverse got %v, want %v", reversed, refused)
			}
		})
	}
}
