package main

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"

	"github.com/invopop/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// draft is the newest that every common editor understands in full.
const draft = "http://json-schema.org/draft-07/schema#"

// reflect returns the schema of a kind, with no references. Upstream's kinds stay open, since upstream grows.
func (s *source) reflect(k kind) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, AllowAdditionalProperties: !k.isOwn(),
		Mapper: s.special, LookupComment: s.comment,
	}
	schema := reflector.ReflectFromType(k.goType)
	schema.Version, schema.Title = "", k.name()
	schema.Required = append([]string{"apiVersion", "kind"}, schema.Required...)
	schema.Properties.Set("apiVersion", oneOf(k.apiVersions...))
	schema.Properties.Set("kind", oneOf(k.name()))
	schema.Properties.Set("status", &jsonschema.Schema{Description: "status is ignored, so that a live export is ordinary input."})
	if k.name() != schemas.KindRenderConfig {
		schema.Required = append(schema.Required, "metadata")
		schema.Properties.Value("metadata").Required = []string{"name"}
	}
	return schema
}

func oneOf(values ...any) *jsonschema.Schema {
	if len(values) == 1 {
		return &jsonschema.Schema{Type: "string", Const: values[0]}
	}
	return &jsonschema.Schema{Type: "string", Enum: slices.Clone(values)}
}

// special returns the schema of a type whose Go form does not show how it is written, or nil.
func (s *source) special(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[node.Node](), reflect.TypeFor[metav1.FieldsV1]():
		return &jsonschema.Schema{}
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.Duration]():
		return &jsonschema.Schema{Type: "string"}
	case reflect.TypeFor[resource.Quantity]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "number"}, {Type: "string"}}}
	case reflect.TypeFor[intstr.IntOrString]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "string"}}}
	}
	if values := s.enums[fullName(t)]; values != nil {
		return oneOf(values...)
	}
	return nil
}

func (s *source) forEditors(k kind) *jsonschema.Schema {
	schema := s.reflect(k)
	allowNulls(schema)
	return schema
}

// allowNulls lets an optional field be left empty, as precast and the API server do.
func allowNulls(schema *jsonschema.Schema) {
	if schema.Items != nil {
		allowNulls(schema.Items)
	}
	if schema.Properties == nil {
		return
	}
	for name, field := range schema.Properties.FromOldest() {
		allowNulls(field)
		switch {
		case slices.Contains(schema.Required, name):
		case field.AnyOf != nil:
			field.AnyOf = append(field.AnyOf, &jsonschema.Schema{Type: "null"})
		case field.Type != "":
			field.Type, field.Extras = "", map[string]any{"type": []string{field.Type, "null"}}
			if field.Enum != nil {
				field.Enum = append(field.Enum, nil)
			}
		}
	}
}

// anyInput returns the schema that picks a kind's by group and kind, and accepts every other document.
func (s *source) anyInput() *jsonschema.Schema {
	all := &jsonschema.Schema{Version: draft, Title: "precast input"}
	var ownKinds []any
	for _, k := range kinds {
		condition := inGroup(k.group)
		condition.Properties.Set("kind", oneOf(k.name()))
		all.AllOf = append(all.AllOf, &jsonschema.Schema{If: condition, Then: s.forEditors(k)})
		if k.isOwn() {
			ownKinds = append(ownKinds, k.name())
		}
	}
	all.AllOf = append(all.AllOf, &jsonschema.Schema{If: inGroup(schemas.Group), Then: withField("kind", oneOf(ownKinds...))})
	return all
}

func inGroup(group string) *jsonschema.Schema {
	condition := withField("apiVersion", &jsonschema.Schema{Type: "string", Pattern: "^" + regexp.QuoteMeta(group) + "/"})
	condition.Type, condition.Required = "object", []string{"apiVersion", "kind"}
	return condition
}

func withField(name string, field *jsonschema.Schema) *jsonschema.Schema {
	schema := &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	schema.Properties.Set(name, field)
	return schema
}
