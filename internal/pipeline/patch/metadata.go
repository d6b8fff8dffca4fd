package patch

import (
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

// withTextValues passes the labels or annotations of n through a map of strings,
// as kustomize does: every value becomes text, and an empty map is removed.
func withTextValues(n *node.Node, field string, text func(*node.Node) string) (*node.Node, error) {
	values := node.Get(n, "metadata", field)
	if !node.IsNull(values) && !node.IsMap(values) {
		return nil, &Error{Message: "metadata." + field + " must be a mapping", Fix: `write one "key: value" a line`}
	}
	if values == nil || len(values.Content) == 0 {
		return node.Without(n, "metadata", field), nil
	}
	for key, value := range node.Fields(values) {
		if emit.LooksTyped(key) && (&yaml.Node{Kind: yaml.ScalarNode, Value: key}).ShortTag() != node.TagString {
			return nil, &Error{
				Message: fmt.Sprintf("kustomize cannot write the key %q in metadata.%s, even in quotes", key, field),
				Fix:     "give it a prefix, such as example.com/",
			}
		}
		if written := text(value); !node.IsString(value) || written != value.Value {
			n = node.With(n, node.String(written), "metadata", field, key)
		}
	}
	return n, nil
}

// annotationText spells a value that a JSON patch put in an annotation. kustomize converts
// a number to a float, so 1000000 is 1e+06, and a mapping or list has no text.
func annotationText(n *node.Node) string {
	text, isText := node.Canonical(n)
	if isText {
		return text
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return text
}
