package scope

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func namespace(name, team string) *object.Object {
	return object.New(node.From(&metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}},
	}))
}

func TestRead(t *testing.T) {
	const valid = `"deployment": "d", "namespaces": ["z", "a", "z"]`
	proxy := func(fields string) []string { return []string{valid + `, "proxy": {` + fields + "}"} }
	selector := func(value string) []string { return []string{`"deployment": "d", "namespaceSelector": ` + value} }
	own, atSelector := []string{"own"}, []string{"spec.namespaceSelector"}
	read := []string{"a,own,z"}
	tests := map[string]struct{ specs, scopes, faults []string }{
		"sorted, unique and with its own": {specs: []string{valid}, scopes: []string{"a,own,z"}},
		"nothing set":                     {specs: []string{""}, faults: []string{"spec.deployment", "spec.namespaces"}},
		"a wildcard": {
			specs: []string{`"deployment": "d", "namespaces": ["a", "*"]`}, scopes: []string{"a,own"}, faults: []string{"spec.namespaces[1]"},
		},
		"a qualified name":            {specs: []string{`"deployment": "x/d", "namespaces": ["a"]`}, faults: []string{"spec.deployment"}},
		"a wrong type is one mistake": {specs: []string{`"deployment": "d", "namespaces": "a"`}, scopes: []string{"own"}, faults: []string{"spec.namespaces"}},
		"a tuned proxy":               {specs: proxy(`"recheck": "2m", "resources": {"requests": {"cpu": 1}, "limits": {"cpu": "1000m"}}`), scopes: read},
		"a recheck without a unit":    {specs: proxy(`"recheck": "30"`), scopes: read, faults: []string{"spec.proxy.recheck"}},
		"a recheck too often":         {specs: proxy(`"recheck": "5ms"`), scopes: read, faults: []string{"spec.proxy.recheck"}},
		"bad resources": {
			specs: proxy(`"resources": {"requests": {"cpu": 1, "memory": "1Gi"}, "limits": {"cpu": -1, "mem": 1, "memory": "1Mi"}}`), scopes: read,
			faults: []string{"spec.proxy.resources.requests.memory", "spec.proxy.resources.limits.cpu", "spec.proxy.resources.limits.mem"},
		},
		"memory without its unit": {
			specs: proxy(`"resources": {"requests": {"memory": "64m"}, "limits": {"memory": 512}}`), scopes: read,
			faults: []string{"spec.proxy.resources.requests.memory", "spec.proxy.resources.limits.memory"},
		},
		"a selector alone":         {specs: selector(`"team=shop"`), scopes: []string{"cart,own"}},
		"a null selector":          {specs: selector("null"), scopes: own, faults: []string{"spec.namespaces"}},
		"an empty selector":        {specs: selector(`" "`), scopes: own, faults: atSelector},
		"empty matchLabels":        {specs: selector(`{"matchLabels": {}}`), scopes: own, faults: atSelector},
		"a malformed selector":     {specs: selector(`"team in shop"`), scopes: own, faults: atSelector},
		"a list for a selector":    {specs: selector(`["team=shop"]`), scopes: own, faults: atSelector},
		"a misspelt matchLabels":   {specs: selector(`{"matchLabel": {"team": "shop"}}`), scopes: own, faults: []string{"spec.namespaceSelector.matchLabel"}},
		"a selected name of parts": {specs: selector(`"team=odd"`), scopes: own, faults: []string{"metadata.name"}},
		"two for one Deployment":   {specs: []string{valid, valid}, scopes: []string{"a,own,z"}, faults: []string{"spec.deployment"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			objects := []*object.Object{namespace("cart", "shop"), namespace("a,kube-system", "odd")}
			for i, spec := range test.specs {
				n, err := node.FromJSON(fmt.Appendf(nil,
					`{"apiVersion": "precast.dev/v1alpha1", "kind": "ControllerScope", "metadata": {"name": "s%d", "namespace": "own"}, "spec": {%s}}`, i, spec))
				if err != nil {
					t.Fatal(err)
				}
				objects = append(objects, object.New(n))
			}
			var lists, faults []string
			scopes, findings := Read(objects)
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
