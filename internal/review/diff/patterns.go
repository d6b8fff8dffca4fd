package diff

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// patternOutcomes compares two patterns once, for all the objects that go from one to the other and keep their values.
type patternOutcomes struct {
	known parallel.Cache[patternPair, *outcome]
}

type patternPair struct {
	before, after             *object.Pattern
	wasPredicted, isPredicted bool
}

// slotInJSON is how a line shows the start of a slot.
var slotInJSON = strings.Trim(asJSON(node.String(node.SlotPrefix)), `"`)

// serve fills in an outcome, and reports whether it could. It cannot if a value of the object is part of a change.
func (c *patternOutcomes) serve(o *outcome) bool {
	before, after := o.before, o.after
	if before.pattern == nil || after.pattern == nil || before.ID != after.ID || !slices.Equal(before.values, after.values) {
		return false
	}
	shared := c.known.Get(patternPair{before.pattern, after.pattern, before.predicted, after.predicted}, func() *outcome {
		general := &outcome{pair: pair{before.unfilled(), after.unfilled()}}
		general.compareFields(nil)
		if slices.ContainsFunc(general.changes, func(l line) bool { return strings.Contains(l.before+l.after, slotInJSON) }) {
			return nil
		}
		return general
	})
	if shared != nil {
		o.consequence, o.changes, o.warning, o.restarts = shared.consequence, shared.changes, shared.warning, shared.restarts
	}
	return shared != nil
}

func (it *item) unfilled() *item {
	general := *it
	general.build = func() *node.Node { return it.pattern.Tree }
	return &general
}
