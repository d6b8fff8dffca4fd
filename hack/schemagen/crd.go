package main

import (
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const crdHeader = "# Generated from the Go types by `make generate`. Do not edit.\n"

func newCRD(k kind, schema *jsonschema.Schema) *apiextensionsv1.CustomResourceDefinition {
	plural, singular := meta.UnsafeGuessKindToResource(runtimeschema.FromAPIVersionAndKind(schemas.APIVersion, k.name()))
	if strings.HasSuffix(singular.Resource, "ch") {
		plural.Resource = singular.Resource + "es" // The guess would be "patchs".
	}
	root := structural(schema)
	// The API server has its own rules for these.
	root.Properties["apiVersion"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	root.Properties["kind"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	root.Properties["metadata"] = apiextensionsv1.JSONSchemaProps{Type: "object"}
	root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name != "spec" })
	return &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural.Resource + "." + k.group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: k.group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: k.name(), Plural: plural.Resource, Singular: singular.Resource, Categories: []string{"precast"},
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: plural.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
			}},
		},
	}
}

// structural returns a schema in the subset of OpenAPI that a CRD may use, where every object is closed.
func structural(schema *jsonschema.Schema) *apiextensionsv1.JSONSchemaProps {
	props := &apiextensionsv1.JSONSchemaProps{Type: schema.Type, Description: schema.Description, Required: schema.Required}
	for _, value := range append(slices.Clone(schema.Enum), schema.Const) {
		if text, ok := value.(string); ok {
			props.Enum = append(props.Enum, apiextensionsv1.JSON{Raw: node.JSON(node.String(text))})
		}
	}
	switch {
	case schema.AnyOf != nil:
		props.XIntOrString = true
	case schema.Items != nil:
		props.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: structural(schema.Items)}
	case schema.Properties != nil:
		props.Properties = map[string]apiextensionsv1.JSONSchemaProps{}
		for name, field := range schema.Properties.FromOldest() {
			props.Properties[name] = *structural(field)
		}
	case schema.AdditionalProperties != nil:
		props.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: structural(schema.AdditionalProperties)}
	case schema.Type == "" || schema.Type == "object":
		props.XPreserveUnknownFields = new(true)
	}
	return props
}
