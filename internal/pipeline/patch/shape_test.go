package patch

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

func TestShapesAgreeWithKustomizeSchema(t *testing.T) {
	for kind, build := range shapes {
		schema := openapi.SchemaForResourceType(kyaml.TypeMeta{APIVersion: kind.apiVersion, Kind: kind.kind})
		compareShape(t, kind.kind, build(), schema)
	}
}

func compareShape(t *testing.T, path string, s *shape, schema *openapi.ResourceSchema) {
	t.Helper()
	if s == nil {
		s = &shape{}
	}
	if schema == nil {
		t.Errorf("%s: kustomize does not know it, so add it to newerThanKustomize", path)
		return
	}
	strategy, wantKeys := schema.PatchStrategyAndKeyList()
	keys := strings.Fields(s.key + " " + s.secondKey)
	merged := schema.Elements() != nil && strings.Contains(strategy, "merge")
	if s.merged != merged || merged && !slices.Equal(keys, wantKeys) {
		t.Errorf("%s: merged %v by %v, but in kustomize %v by %v", path, s.merged, keys, merged, wantKeys)
	}
	if merged {
		schema = schema.Elements()
	}
	for name := range schema.Schema.Properties {
		compareShape(t, path+"."+name, s.field(name), schema.Field(name))
	}
	for name, field := range s.fields {
		if schema.Field(name) == nil {
			compareShape(t, path+"."+name, field, nil)
		}
	}
}

func BenchmarkFirstMergeShape(b *testing.B) {
	for b.Loop() {
		fieldShapes(reflect.TypeFor[appsv1.Deployment]())
	}
}
