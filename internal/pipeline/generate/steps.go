package generate

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// WithSteps returns a copy of the object as the last of the steps leaves it. The copy has no Shape, so it is validated by itself.
func (o *Object) WithSteps(steps ...Step) *Object {
	after := o.WithBuild(func() *node.Node { return steps[len(steps)-1].Node })
	after.Shape, after.Outline = "", ""
	after.History = func() []Step {
		if o.History != nil {
			return slices.Concat(o.History(), steps)
		}
		return slices.Concat([]Step{{Cause: Cause{Kind: ByInput, Name: o.Source.String(), Place: finding.At(o.Source)}, Node: o.Build()}}, steps)
	}
	return after
}
