package object

import (
	"sync"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

// Manifest is one object of the output, built when it is written.
type Manifest struct {
	ID
	Build func() *node.Node
	// Pattern is set if the object differs from many others only in a few strings. It also returns the values for the slots.
	Pattern func() (*Pattern, []string)
}

// Pattern is a stencil and its text.
type Pattern struct {
	*node.Stencil
	// Head is the stencil without its spec, for those who read only the metadata.
	Head *node.Stencil
	Form func() *emit.Form
}

// NewPattern returns the pattern of an object's tree.
func NewPattern(tree *node.Node, slots []*node.Node) *Pattern {
	stencil := node.NewStencil(tree, slots)
	return &Pattern{stencil, node.NewStencil(node.Without(tree, "spec"), slots), sync.OnceValue(func() *emit.Form { return emit.NewForm(stencil) })}
}

// AppendYAML appends the object as a document, without a separator.
func (m Manifest) AppendYAML(out []byte) []byte {
	if m.Pattern == nil {
		return emit.Document(out, m.Build())
	}
	pattern, values := m.Pattern()
	return pattern.Form().Fill(out, values)
}

// Edited returns the manifest with a change to its tree.
func (m Manifest) Edited(change func(*node.Node) *node.Node) Manifest {
	return Manifest{ID: m.ID, Build: func() *node.Node { return change(m.Build()) }}
}
