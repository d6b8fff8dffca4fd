package generate

import (
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Mould is what many objects have in common: all but a few strings. It is marked and written once for them all.
type Mould struct {
	*object.Pattern
	marked parallel.Cache[marks, *object.Pattern]
}

var sourceSlot = node.NewSlot("source")

// casting is an object that has a Mould.
type casting Object

// Pattern returns the mould with the object's marks, and the object's values for it.
func (c *casting) Pattern() (*object.Pattern, []string) {
	source := c.Source.String()
	m := (*Object)(c).marks(source, c.Mould.Tree)
	return c.Mould.marked.Get(m, func() *object.Pattern {
		return object.NewPattern(m.on(c.Mould.Tree, sourceSlot), append(slices.Clip(c.Mould.Slots), sourceSlot))
	}), append(c.Values(), source)
}

// plainCasting is a casting without marks.
type plainCasting Object

// Pattern returns the mould, and the object's values for it.
func (c *plainCasting) Pattern() (*object.Pattern, []string) { return c.Mould.Pattern, c.Values() }

func (c *casting) build() *node.Node {
	pattern, values := c.Pattern()
	return pattern.Fill(values)
}
