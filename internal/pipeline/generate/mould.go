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

// markedPattern returns the mould with the object's marks, and the object's values for it.
func (o *Object) markedPattern() (*object.Pattern, []string) {
	source := o.Source.String()
	m := o.marks(source, o.Mould.Tree)
	return o.Mould.marked.Get(m, func() *object.Pattern {
		return object.NewPattern(m.on(o.Mould.Tree, sourceSlot), append(slices.Clip(o.Mould.Slots), sourceSlot))
	}), append(o.Values(), source)
}
