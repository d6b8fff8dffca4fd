// Package mask keeps Secrets' values out of reports, which end up in terminals and CI logs.
package mask

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/delta"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

const (
	masked        = "(masked)"
	maskedChanged = "(masked, changed)"
)

// Value returns what may be shown of the value at an object's path, which is spelled as by delta.
func Value(id object.ID, path string, value *node.Node) *node.Node {
	return (&masker{}).field(id, path, value)
}

// Change returns what may be shown of a change to an object. A masked value that differs says so.
func Change(id object.ID, c delta.Change) delta.Change {
	before := &masker{}
	c.Old = before.field(id, c.Path, c.Old)
	c.New = (&masker{earlier: before.hidden}).field(id, c.Path, c.New)
	return c
}

// masker masks one side of a change. Its maps hold the true values by their place.
type masker struct{ hidden, earlier map[string]*node.Node }

func (m *masker) field(id object.ID, path string, value *node.Node) *node.Node {
	if id.Is("", "Secret") {
		return m.inSecret("", path, value)
	}
	return m.search(value)
}

func (m *masker) hide(place string, value *node.Node) *node.Node {
	if m.hidden == nil {
		m.hidden = map[string]*node.Node{}
	}
	m.hidden[place] = value
	if old := m.earlier[place]; old != nil && !node.Equal(old, value) {
		return node.String(maskedChanged)
	}
	return node.String(masked)
}

// public lists what a Secret shows. Annotations are not among it: tools keep copies of the data there, in any format.
var public = []string{"apiVersion", "kind", "type", "immutable", "metadata.name", "metadata.namespace", "metadata.labels"}

func isPublic(path string) bool {
	return slices.Contains(public, path) || strings.HasPrefix(path, "metadata.labels.") || strings.HasPrefix(path, "metadata.labels[")
}

// inSecret keeps the keys and the public values at a path of the named Secret.
func (m *masker) inSecret(name, path string, value *node.Node) *node.Node {
	switch {
	case value == nil || isPublic(path):
		return value
	case !node.IsMap(value):
		return m.hide(name+" "+path, value)
	}
	var content []*node.Node
	for key, field := range node.Fields(value) {
		content = append(content, node.String(key), m.inSecret(name, delta.Join(path, key), field))
	}
	return node.Map(content...)
}

// search masks the Secret manifests in a tree and in its texts. It returns n itself if there are none.
func (m *masker) search(n *node.Node) *node.Node {
	switch {
	case node.IsString(n):
		if text := m.text(n.Value); text != n.Value {
			return node.String(text)
		}
	case isManifest(n):
		return m.inSecret(node.Text(n, "metadata", "namespace")+"/"+node.Text(n, "metadata", "name"), "", n)
	case node.IsMap(n) || node.IsList(n):
		return node.Rewrite(n, m.search, node.Each)
	}
	return n
}

// isManifest tells a Secret from a reference to one.
func isManifest(n *node.Node) bool {
	return node.Text(n, "kind") == "Secret" &&
		slices.ContainsFunc([]string{"metadata", "data", "stringData"}, func(key string) bool { return node.Get(n, key) != nil })
}
