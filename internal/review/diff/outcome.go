package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/review/mask"
)

// outcome is what happens to one object.
type outcome struct {
	pair
	// consequence is empty for an object that is untouched.
	consequence Consequence
	changes     []line
	warning     string
	// restarts is also true of a workload that is replaced.
	restarts bool
	// wave is that in which an agent restarts, or 0.
	wave       int
	hasIgnored bool
	// isOverride and repointed mark a created or pruned override, and a cluster whose annotation now names another one.
	isOverride, repointed bool
}

const (
	twoAgentsWarning = "The name changes, and the old agent carries the keep marks. If it runs, its cluster gets two agents, " +
		"which breaks %s: delete the old one, or pin its name in an Adoption."
	toOperatorWarning = "Leaves the output and passes to %s. Check that your tool does not prune it."
	toPrecastWarning  = "Passes from %s to precast."
	randomNameWarning = " A running agent has a random name: pin it in an Adoption or apply with " +
		"precast-shim, or its cluster gets two agents, which breaks %[1]s."
)

// compare compares the two objects. The effect of the folded overrides is shown on the agents and not here.
func (c *comparison) compare(p pair) *outcome {
	o := &outcome{pair: p, isOverride: p.latest().IsOverride && c.folded[p.latest().Namespace+"/"+p.latest().Name] && (p.before == nil || p.after == nil)}
	switch {
	case p.before == nil:
		n := p.after.tree()
		o.consequence, o.changes = Create, lines(mask.For(p.after.ID, n), essentials(p.after, c.withoutIgnored(n), false))
	case p.after == nil:
		n := p.before.tree()
		o.consequence, o.changes = Prune, lines(mask.For(p.before.ID, n), essentials(p.before, c.withoutIgnored(n), true))
		if !c.isExact {
			o.leave(n)
		}
	case c.comparePatterns(o):
	case p.before.json == nil || !bytes.Equal(p.before.json, p.after.json):
		c.compareFields(o)
	}
	return o
}

func (c *comparison) withoutIgnored(n *node.Node) *node.Node {
	for _, path := range c.ignored {
		n = path.RemoveFrom(n)
	}
	return n
}

// changes returns the changes between two trees that count, and whether others were ignored.
func (c *comparison) changes(before, after *node.Node) (changes []delta.Change, hasIgnored bool) {
	if changes = byField(delta.Between(before, after)); len(changes) == 0 || c.isExact {
		return changes, false
	}
	if changes = onlyStored(changes, before, after); len(changes) == 0 || len(c.ignored) == 0 {
		return changes, false
	}
	before, after = c.withoutIgnored(before), c.withoutIgnored(after)
	rest := onlyStored(byField(delta.Between(before, after)), before, after)
	// A mapping or list that held only ignored fields is left empty, and is no change unless it was written so.
	wasWritten := func(c delta.Change) bool {
		return slices.ContainsFunc(changes, func(whole delta.Change) bool { return whole.Path == c.Path && isHollow(cmp.Or(whole.Old, whole.New)) })
	}
	rest = slices.DeleteFunc(rest, func(c delta.Change) bool {
		return (c.Old == nil || c.New == nil) && !strings.HasSuffix(c.Path, "[]") && isHollow(cmp.Or(c.Old, c.New)) && !wasWritten(c)
	})
	return rest, len(rest) < len(changes)
}

// isHollow reports whether a value is an empty list, or a mapping of nothing but such values.
func isHollow(n *node.Node) bool {
	for _, value := range node.Fields(n) {
		if !isHollow(value) {
			return false
		}
	}
	return node.IsMap(n) || node.IsList(n) && len(n.Content) == 0
}

func (c *comparison) compareFields(o *outcome) {
	before, after := o.before.tree(), o.after.tree()
	renamed := o.before.ID != o.after.ID
	if renamed && (o.before.predicted || o.after.predicted) {
		// The operator keeps whatever name the agent has.
		before = node.FromValidJSON(bytes.ReplaceAll(node.JSON(before), node.JSON(node.String(o.before.Name)), node.JSON(node.String(o.after.Name))))
		renamed = o.before.Namespace != o.after.Namespace
	}
	var changes []delta.Change
	changes, o.hasIgnored = c.changes(before, after)
	if all := len(changes); c.folded != nil && fleet.IsCluster(o.after.ID) {
		changes = slices.DeleteFunc(changes, func(change delta.Change) bool { return c.folded.isRepointing(o.after.ID, change) })
		o.repointed = len(changes) < all
	}
	o.changes, o.warning = lines(mask.For(o.after.ID, before, after), changes), o.handoverWarning()
	if len(changes) == 0 && o.warning == "" {
		return
	}
	switch {
	case c.isExact:
		o.consequence = Update
	case renamed:
		o.consequence, o.restarts = Replace, true
		if !o.before.predicted {
			o.warning = fmt.Sprintf(twoAgentsWarning, o.after.operator)
		}
	case touches(changes, kinds.ImmutableFields(o.after.ID, node.Text(before, "immutable") == "true")...):
		o.consequence, o.restarts = Replace, kinds.RestartsPods(o.after.ID)
	case kinds.RestartsPods(o.after.ID) && touches(changes, "spec.template"):
		o.consequence, o.restarts = Restart, true
	default:
		o.consequence = Update
	}
}

// handoverWarning returns the warning for an object whose builder changes with the mode.
func (o *outcome) handoverWarning() string {
	switch {
	case o.before.predicted == o.after.predicted:
		return ""
	case o.after.predicted:
		return fmt.Sprintf(toOperatorWarning, o.after.operator)
	case o.after.Identity != "":
		return fmt.Sprintf(toPrecastWarning+randomNameWarning, o.before.operator)
	}
	return fmt.Sprintf(toPrecastWarning, o.before.operator)
}

func touches(changes []delta.Change, fields ...string) bool {
	return slices.ContainsFunc(changes, func(c delta.Change) bool { return isWithin(c.Path, fields...) })
}

func isWithin(path string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		rest, ok := strings.CutPrefix(path, field)
		return ok && (rest == "" || strings.ContainsAny(rest[:1], ".[ "))
	})
}
