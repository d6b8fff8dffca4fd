package controllerscope

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

func TestRead(t *testing.T) {
	const valid = `"deployment": "d", "namespaces": ["z", "a", "z"]`
	tests := map[string]struct{ specs, scopes, faults []string }{
		"sorted, unique and with its own": {specs: []string{valid}, scopes: []string{"a,own,z"}},
		"nothing set":                     {specs: []string{""}, faults: []string{"spec.deployment", "spec.namespaces"}},
		"a wildcard":                      {specs: []string{`"deployment": "d", "namespaces": ["a", "*"]`}, scopes: []string{"a,own"}, faults: []string{"spec.namespaces[1]"}},
		"a qualified name":                {specs: []string{`"deployment": "x/d", "namespaces": ["a"]`}, faults: []string{"spec.deployment"}},
		"a wrong type is one mistake":     {specs: []string{`"deployment": "d", "namespaces": "a"`}, scopes: []string{"own"}, faults: []string{"spec.namespaces"}},
		"two for one Deployment":          {specs: []string{valid, valid}, scopes: []string{"a,own,z"}, faults: []string{"spec.deployment"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			in := new(generate.Inputs)
			for i, spec := range test.specs {
				n, err := node.FromJSON(fmt.Appendf(nil,
					`{"apiVersion": "precast.dev/v1alpha1", "kind": "ControllerScope", "metadata": {"name": "s%d", "namespace": "own"}, "spec": {%s}}`, i, spec))
				if err != nil {
					t.Fatal(err)
				}
				in.Objects = append(in.Objects, object.New(n))
			}
			var lists, faults []string
			scopes, findings := Read(in)
			for _, scope := range scopes {
				lists = append(lists, strings.Join(scope.Namespaces, ","))
			}
			for _, f := range findings {
				faults = append(faults, f.Field)
			}
			if !slices.Equal(lists, test.scopes) || !slices.Equal(faults, test.faults) {
				t.Errorf("got %q and %v, want %q and errors at %q", lists, findings, test.scopes, test.faults)
			}
		})
	}
}
