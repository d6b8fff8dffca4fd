package install

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
		if document, err = yaml.YAMLToJSON(document); err != nil {
			return Contract{}, err
		}
	}
	if err := json.Unmarshal(document, &contract); err != nil {
		return Contract{}, err
	}
	err = json.Unmarshal(document, &contract.published)
	return contract, err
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
	r, err := s.release(ctx, image, versions[0])
	if err != nil {
		return Contract{}, err
	}
	return s.contract(ctx, name, r)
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
