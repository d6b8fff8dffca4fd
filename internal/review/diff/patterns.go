package diff

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

type patternPair struct {
	before, after             *object.Pattern
	wasPredicted, isPredicted bool
}

// slotInJSON is how a line shows the start of a slot.
var slotInJSON = strings.Trim(asJSON(node.String(node.SlotPrefix)), `"`)

// comparePatterns compares two patterns once, for all the objects that go from one to the other and keep their values.
// It reports whether it could fill in the outcome, which it cannot if one of those values is part of a change.
func (c *comparison) comparePatterns(o *outcome) bool {
	before, after := o.before, o.after
	if before.pattern == nil || after.pattern == nil || before.ID != after.ID || !slices.Equal(before.values, after.values) {
		return false
	}
	shared := c.ofPatterns.Get(patternPair{before.pattern, after.pattern, before.predicted, after.predicted}, func() *outcome {
		general := &outcome{pair: pair{before.unfilled(), after.unfilled()}}
		c.compareFields(general)
		if slices.ContainsFunc(general.changes, func(l line) bool { return strings.Contains(l.before+l.after, slotInJSON) }) {
			return nil
		}
		return general
	})
	if shared != nil {
		*o = *shared
		o.pair = pair{before, after}
	}
	return shared != nil
}

func (it *item) unfilled() *item {
	general := *it
	general.build = func() *node.Node { return it.pattern.Tree }
	return &general
}
