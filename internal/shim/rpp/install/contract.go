package install

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/shim/rpp"
)

const contractAnnotation = "contract"

// Contract is what a plugin says of itself. It marshals with every published field, since d8 reads more of them.
type Contract struct {
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Description  string       `json:"description"`
	Requirements requirements `json:"requirements"`

	published map[string]json.RawMessage
}

type requirements struct {
	Kubernetes requirement `json:"kubernetes"`
	Deckhouse  requirement `json:"deckhouse"`
	Plugins    needs       `json:"plugins"`
	Modules    struct {
		needs
		AnyOf  []moduleGroup `json:"anyOf"`
		NoneOf []moduleGroup `json:"noneOf"`
	} `json:"modules"`
}

// needs holds what must be present, and what must fit only if it is present.
type needs struct {
	Mandatory   []requirement `json:"mandatory"`
	Conditional []requirement `json:"conditional"`
}

func (n needs) all() []requirement { return slices.Concat(n.Mandatory, n.Conditional) }

type requirement struct {
	Name       string `json:"name"`
	Constraint string `json:"constraint"`
}

func (r requirement) String() string { return strings.TrimSpace(r.Name + " " + r.Constraint) }

type moduleGroup struct {
	Name    string        `json:"name"`
	Modules []requirement `json:"modules"`
}

// MarshalJSON returns the published document with the contract's name and version.
func (c Contract) MarshalJSON() ([]byte, error) {
	fields := map[string]any{}
	for key, value := range c.published {
		fields[key] = value
	}
	fields["name"], fields["version"] = c.Name, c.Version
	var document strings.Builder
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false) // Constraints are full of < and >.
	err := encoder.Encode(fields)
	return []byte(document.String()), err
}

func parseContract(document []byte) (contract Contract, err error) {
	if !json.Valid(document) {
		if document, err = contractToJSON(document); err != nil {
			return Contract{}, err
		}
	}
	if err := json.Unmarshal(document, &contract); err != nil {
		return Contract{}, err
	}
	err = json.Unmarshal(document, &contract.published)
	return contract, err
}

func contractToJSON(document []byte) ([]byte, error) {
	var tree yamlv3.Node
	if err := yamlv3.Unmarshal(document, &tree); err != nil {
		return nil, err
	}
	quoteTexts(&tree)
	document, err := yamlv3.Marshal(&tree)
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(document)
}

// quoteTexts keeps the fields that are text as they are written, so that the constraint 1.30 is not the number 1.3.
func quoteTexts(n *yamlv3.Node) {
	for i, child := range n.Content {
		isText := n.Kind == yamlv3.MappingNode && i%2 == 1 && slices.Contains([]string{"name", "version", "description", "constraint"}, n.Content[i-1].Value)
		if isText && child.Kind == yamlv3.ScalarNode && child.Tag != "!!null" {
			child.Tag, child.Style = "!!str", yamlv3.DoubleQuotedStyle
		}
		quoteTexts(child)
	}
}

// Contract returns the contract of the chosen version of a plugin, whether or not its requirements hold.
func (s *Source) Contract(ctx context.Context, name string, choice Choice) (Contract, error) {
	image, err := rpp.Plugin(name)
	if err != nil {
		return Contract{}, err
	}
	versions, err := s.candidates(ctx, image, choice, Version{})
	if err != nil {
		return Contract{}, err
	}
	_, contract, err := s.pluginRelease(ctx, name, image, versions[0])
	return contract, err
}

func (s *Source) pluginRelease(ctx context.Context, name string, image rpp.Image, version Version) (release, Contract, error) {
	r, err := s.release(ctx, image, version)
	if err != nil {
		return release{}, Contract{}, err
	}
	contract, err := s.contract(ctx, name, r)
	return r, contract, err
}

func (s *Source) contract(ctx context.Context, name string, r release) (Contract, error) {
	encoded := r.Annotations[contractAnnotation]
	if encoded == "" && len(r.Children) > 0 {
		child, err := s.manifest(ctx, r.image, r.Children[0].Digest)
		if err != nil {
			return Contract{}, err
		}
		encoded = child.Annotations[contractAnnotation]
	}
	document, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Contract{}, fmt.Errorf("the contract of %s is not base64: %w", r.Tag, err)
	}
	contract, err := parseContract(document)
	if err != nil {
		return Contract{}, fmt.Errorf("the contract of %s is malformed: %w", r.Tag, err)
	}
	contract.Name, contract.Version = cmp.Or(contract.Name, name), cmp.Or(contract.Version, r.Tag)
	return contract, nil
}
