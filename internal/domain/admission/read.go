package admission

import (
	"errors"
	"fmt"
	"reflect"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// WebhookName names the webhook's objects, its certificate and its field manager.
const WebhookName = "precast-webhook"

// DecodePolicy decodes an AdmissionPolicy, for the render and the webhook alike. An unknown field is an error,
// since a misspelt filter would match everything. The field's type decides what a bare yes, no, on or off means:
// a boolean, as for veradco and kubectl, or else text.
func DecodePolicy(o *object.Object) (*schemas.AdmissionPolicy, finding.List) {
	tree := o.Node
	for _, problem := range decode.Into(o.Node, new(schemas.AdmissionPolicy)) {
		value, isBool := node.YAML11Bool(node.Get(tree, problem.Path...))
		if field := decode.TypeAt(reflect.TypeFor[schemas.AdmissionPolicy](), problem.Path); isBool && field != nil && field.Kind() == reflect.Bool {
			tree = node.With(tree, node.Bool(value), problem.Path...)
		}
	}
	return decode.Input[schemas.AdmissionPolicy](o.WithNode(tree))
}

// parseYAML returns the only document of text, or null if there is none.
func parseYAML(text []byte) (*node.Node, error) {
	documents, err := node.ParseYAML(text)
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		if i > 0 && !node.IsNull(document.Content[0]) {
			return nil, fmt.Errorf("line %d: expected one YAML document, but another starts here", document.Line)
		}
	}
	asJSON, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	return node.FromJSON(asJSON)
}

// configure fills target from a built-in's configuration.
func configure(configuration string, target any) error {
	tree, err := parseYAML([]byte(configuration))
	if err != nil {
		return err
	}
	var errs []error
	for _, p := range decode.Into(tree, target) {
		errs = append(errs, errors.New(Problem{Path: p.Path, Message: p.Message, Fix: p.Fix}.String()))
	}
	return errors.Join(errs...)
}
