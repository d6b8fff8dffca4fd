package patch

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

const (
	directiveKey     = "$patch"
	directiveDelete  = "delete"
	directiveReplace = "replace"
	directiveMerge   = "merge"
)

// strategicMerge is a compiled strategic merge.
//
// Its methods merge a part of the patch into the old value, and return nil for a value that is deleted.
// A value that the object lacks is merged into itself, so that the nulls and directives within it take effect.
type strategicMerge struct {
	*document
	// changes is the patch without apiVersion, kind, name and namespace, since the target selects the object.
	changes   *node.Node
	directive string
	// isUnquoted says that it gives a number or a boolean to a field of text.
	isUnquoted bool
}

func readMerge(source *yaml.Node, at origin) (*strategicMerge, error) {
	d, err := newDocument(source, yaml12, at)
	if err != nil {
		return nil, err
	}
	if err := checkMergeBody(d); err != nil {
		return nil, err
	}
	m := &strategicMerge{document: d, changes: d.root}
	var bad *conflict
	if m.directive, bad = readDirective(d.root); bad != nil {
		return nil, bad.at(d)
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		m.changes = node.Without(m.changes, path...)
	}
	// kustomize turns these values into text first, so null does not remove a label: it sets it to "null".
	for _, field := range []string{"labels", "annotations"} {
		if m.changes, err = withTextValues(m.changes, field, d.spelling); err != nil {
			return nil, err
		}
	}
	m.isUnquoted = hasUnquoted(m.changes, nil)
	return m, nil
}

func hasUnquoted(n *node.Node, path node.Path) bool {
	for i, child := range n.Content {
		if node.IsList(n) && hasUnquoted(child, append(path, "-")) || node.IsMap(n) && i%2 == 1 && hasUnquoted(child, append(path, n.Content[i-1].Value)) {
			return true
		}
	}
	return node.IsScalar(n) && !node.IsString(n) && !node.IsNull(n) && ruleAt(path) != nil
}

func checkMergeBody(d *document) error {
	const fix = "add kind and metadata.name; any values do, since the target decides"
	switch {
	case node.Get(d.root, "op") != nil:
		return d.errorAt(d.root, "the operation is not in a list", `start it with "- op:"`)
	case node.Text(d.root, "kind") == "":
		return d.errorAt(d.root, "the strategic merge has no kind", fix)
	case node.Text(d.root, "metadata", "name") == "":
		return d.errorAt(d.root, "the strategic merge has no metadata.name", fix)
	}
	return nil
}

func (m *strategicMerge) apply(object *node.Node) (*node.Node, error) {
	if m.directive == directiveReplace {
		return object, nil // kustomize builds the replacement and then discards it.
	}
	result, bad := m.fields(object, m.changes, shapeOf(object))
	if bad != nil {
		return nil, bad.at(m.document)
	}
	// A $patch on metadata may have removed the name and namespace, which kustomize restores.
	for _, field := range []string{"name", "namespace"} {
		if value := node.Get(object, "metadata", field); value != nil {
			result = node.With(result, value, "metadata", field)
		}
	}
	return result, nil
}

// conflict is a part of the patch that cannot be merged. Its path grows as it is returned.
type conflict struct {
	part         *node.Node
	path         node.Path
	problem, fix string
}

func (c *conflict) under(key string) *conflict {
	c.path = slices.Insert(c.path, 0, key)
	return c
}

func (c *conflict) at(d *document) error {
	return d.errorAt(c.part, c.path.String()+" "+c.problem, c.fix)
}

func readDirective(mapping *node.Node) (string, *conflict) {
	value := node.Get(mapping, directiveKey)
	if value == nil {
		return directiveMerge, nil
	}
	known := []string{directiveDelete, directiveMerge, directiveReplace}
	if !slices.Contains(known, value.Value) {
		return "", &conflict{value, node.Path{directiveKey}, "cannot be " + excerpt(value), text.OneOf(value.Value, known)}
	}
	return value.Value, nil
}

func (m *strategicMerge) value(old, patch *node.Node, s *shape) (*node.Node, *conflict) {
	switch {
	case node.IsNull(patch):
		return nil, nil
	case !node.IsNull(old) && old.Kind != patch.Kind:
		problem := fmt.Sprintf("is %s in the patch but %s in the object", describe(patch), describe(old))
		return nil, &conflict{part: patch, problem: problem, fix: "write " + describe(old)}
	case node.IsMap(patch):
		return m.mapping(old, patch, s)
	case node.IsList(patch) && s != nil && s.merged:
		return m.list(old, patch, s)
	case node.IsScalar(patch):
		return m.scalar(old, patch), nil
	}
	return patch, nil
}

func describe(n *node.Node) string {
	switch {
	case node.IsMap(n):
		return "a mapping"
	case node.IsList(n):
		return "a list"
	}
	return "a single value"
}

func (m *strategicMerge) mapping(old, patch *node.Node, s *shape) (*node.Node, *conflict) {
	directive, bad := readDirective(patch)
	if bad != nil || directive == directiveDelete {
		return nil, bad
	}
	if node.IsNull(old) || old == patch || directive == directiveReplace {
		old = node.Without(patch, directiveKey)
	}
	return m.fields(old, patch, s)
}

func (m *strategicMerge) fields(old, patch *node.Node, s *shape) (*node.Node, *conflict) {
	result := old
	for key, change := range node.Fields(patch) {
		if key == directiveKey {
			continue
		}
		merged, bad := m.value(node.Get(old, key), change, s.field(key))
		switch {
		case bad != nil:
			return nil, bad.under(key)
		case merged == nil:
			result = node.Without(result, key)
		default:
			result = node.With(result, merged, key)
		}
	}
	return result, nil
}

// scalar keeps the quotes of the old value, as kustomize does: 2 in place of "1" is "2".
func (m *strategicMerge) scalar(old, patch *node.Node) *node.Node {
	if old == patch || !node.IsString(old) {
		return patch
	}
	if spelling := m.spelling(patch); (!node.IsString(patch) || spelling != patch.Value) && isQuoted(old.Value) {
		return node.String(spelling)
	}
	return patch
}

// isQuoted reports whether text is in quotes or a block in the YAML that upstream gives to kustomize.
func isQuoted(text string) bool {
	const harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if strings.Trim(text, harmless) == "" && !emit.LooksTyped(text) {
		return false
	}
	written, err := yaml.Marshal(text)
	return err == nil && strings.ContainsRune(`"'|`, rune(written[0]))
}
