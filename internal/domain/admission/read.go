package admission

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// ReadPolicy reads an AdmissionPolicy, or a plain veradco configuration, which it names "veradco".
// An unknown field is an error in both, since a misspelt filter would match everything.
func ReadPolicy(text []byte) (*schemas.AdmissionPolicy, error) {
	tree, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	if !node.IsMap(tree) || len(tree.Content) == 0 {
		return nil, errors.New("there is no policy: expected an AdmissionPolicy, or a veradco configuration with a list of plugins")
	}
	policy := &schemas.AdmissionPolicy{}
	switch kind, version := node.Text(tree, "kind"), node.Text(tree, "apiVersion"); {
	case kind == "" && version == "":
		policy.APIVersion, policy.Kind, policy.Name = schemas.APIVersion, schemas.KindAdmissionPolicy, "veradco"
		err = fill(tree, &policy.Spec)
	case kind == schemas.KindAdmissionPolicy && version == schemas.APIVersion:
		err = fill(node.Without(tree, "status"), policy)
	default:
		err = fmt.Errorf("expected kind %s of %s, but found kind %q of %q", schemas.KindAdmissionPolicy, schemas.APIVersion, kind, version)
	}
	if err != nil {
		return nil, err
	}
	return policy, nil
}

// parseYAML returns the only document of text, or null if there is none.
func parseYAML(text []byte) (*node.Node, error) {
	if err := requireOneDocument(text); err != nil {
		return nil, err
	}
	asJSON, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	return node.FromJSON(asJSON)
}

func requireOneDocument(text []byte) error {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yamlv3.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !first && len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null":
			return fmt.Errorf("line %d: expected one YAML document, but another starts here", document.Line)
		}
	}
}

func fill(tree *node.Node, target any) error {
	var errs []error
	for _, p := range decode.Into(tree, target) {
		errs = append(errs, errors.New(Problem{Path: p.Path, Message: p.Message, Fix: p.Fix}.String()))
	}
	return errors.Join(errs...)
}

// configure fills target from a built-in's configuration.
func configure(configuration string, target any) error {
	tree, err := parseYAML([]byte(configuration))
	if err != nil {
		return err
	}
	return fill(tree, target)
}
