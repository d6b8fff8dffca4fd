// Package mask keeps Secrets' values out of reports, which end up in terminals and CI logs.
package mask

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	masked        = "(masked)"
	maskedChanged = "(masked, changed)"
)

// Mask knows where one object holds secrets. Its paths are spelled as by delta.
type Mask struct {
	// secrets are the paths of its Secrets: "" for the object itself.
	secrets []string
}

// For returns the mask of an object, given each version of it that a report quotes.
func For(id object.ID, versions ...*node.Node) Mask {
	if id.Is("", "Secret") {
		return Mask{secrets: []string{""}}
	}
	var k Mask
	for _, version := range versions {
		k.secrets = append(k.secrets, secretsBelow(version)...)
	}
	return k
}

// Value returns what may be shown of the value at a path.
func (k Mask) Value(path string, value *node.Node) *node.Node {
	return k.field(&masker{}, path, value)
}

// Change returns what may be shown of a change. A masked value that differs says so.
func (k Mask) Change(c delta.Change) delta.Change {
	before := &masker{}
	c.Old = k.field(before, c.Path, c.Old)
	c.New = k.field(&masker{earlier: before.hidden}, c.Path, c.New)
	return c
}

// Describe returns a line for each field that differs between two versions of an object.
func Describe(id object.ID, before, after *node.Node) (lines []string) {
	secrets := For(id, before, after)
	for _, change := range delta.Between(before, after) {
		lines = append(lines, finding.Printable(secrets.Change(change).String()))
	}
	return lines
}

func (k Mask) field(m *masker, path string, value *node.Node) *node.Node {
	for _, secret := range k.secrets {
		if rest, found := strings.CutPrefix(path, secret); found && (secret == "" || rest == "" || strings.ContainsAny(rest[:1], ".[")) {
			return m.inSecret("", strings.TrimPrefix(rest, "."), value)
		}
	}
	return m.search(value)
}

// masker masks one side of a change. Its maps hold the true values by their place.
type masker struct{ hidden, earlier map[string]*node.Node }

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

// public lists what a Secret, or a patch of one, shows. Annotations are not among it: tools keep copies of the data there, in any format.
var public = []string{"apiVersion", "kind", "type", "immutable", "metadata.name", "metadata.namespace", "metadata.labels", "target"}

func isPublic(path string) bool {
	return slices.ContainsFunc(public, func(field string) bool {
		return path == field || strings.HasPrefix(path, field+".") || strings.HasPrefix(path, field+"[")
	})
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

// search masks the Secrets in a tree and in its texts. It returns n itself if there are none.
func (m *masker) search(n *node.Node) *node.Node {
	switch {
	case node.IsString(n):
		if text := m.text(n.Value); text != n.Value {
			return node.String(text)
		}
	case isSecret(n):
		return m.inSecret(nameOf(n), "", n)
	case node.IsMap(n) || node.IsList(n):
		return node.Rewrite(n, m.search, node.Each)
	}
	return n
}
