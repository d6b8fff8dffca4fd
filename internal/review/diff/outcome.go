package diff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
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
	// isOverride and repointed mark a created or pruned override, and a cluster whose annotation now names another one.
	isOverride, repointed bool
}

const (
	twoAgentsWarning = "The name changes, and the old agent carries the keep marks. If it runs, its cluster gets two agents, " +
		"which breaks %s: delete the old one, or pin its name in an Adoption."
	neverPruneWarning  = "Carries the keep marks: Argo CD, Flux, Helm and kpt leave it in place."
	keptClusterWarning = "Leaves the output but carries the keep marks, so it stays in the management cluster, and its agents go on running. " +
		"Delete it by hand to remove it. If it is to stay, list it as an external input, or it may name an override that is pruned."
	prunedClusterWarning = "Has no keep marks unless Argo CD's plugin rendered it, so a tool that prunes deletes it. " +
		"Deleting a Cluster API Cluster destroys its machines."
	toOperatorWarning = "Leaves the output and passes to %s. Check that your tool does not prune it."
	toPrecastWarning  = "Passes from %s to precast."
	randomNameWarning = " A running agent has a random name: pin it in an Adoption or apply with " +
		"precast-shim, or its cluster gets two agents, which breaks %[1]s."
)

// compare compares the two objects. The effect of the folded overrides is shown on the agents and not here.
func (p pair) compare(folded overrideRefs, known *patternOutcomes) *outcome {
	o := &outcome{pair: p, isOverride: p.latest().IsOverride && folded[p.latest().Namespace+"/"+p.latest().Name] && (p.before == nil || p.after == nil)}
	switch {
	case p.before == nil:
		n := p.after.tree()
		o.consequence, o.changes = Create, lines(mask.For(p.after.ID, n), outline(p.after, n, false))
	case p.after == nil:
		n := p.before.tree()
		o.consequence, o.changes = Prune, lines(mask.For(p.before.ID, n), outline(p.before, n, true))
		switch kept := keep.IsKept(n); {
		case fleet.IsCluster(p.before.ID) && kept:
			o.consequence, o.changes, o.warning = Keep, nil, keptClusterWarning
		case kept && node.Get(n, "metadata", "annotations", keep.ProtectedAnnotation) != nil:
			o.consequence, o.changes = Keep, nil
		case fleet.IsCluster(p.before.ID):
			o.warning = prunedClusterWarning
		case kept && !p.before.predicted:
			o.warning = neverPruneWarning
		}
	case known.serve(o):
	case p.before.json == nil || !bytes.Equal(p.before.json, p.after.json):
		o.compareFields(folded)
	}
	return o
}

func (o *outcome) compareFields(folded overrideRefs) {
	before, after := o.before.tree(), o.after.tree()
	renamed := o.before.ID != o.after.ID
	if renamed && (o.before.predicted || o.after.predicted) {
		// The operator keeps whatever name the agent has.
		before = node.FromValidJSON(bytes.ReplaceAll(node.JSON(before), node.JSON(node.String(o.before.Name)), node.JSON(node.String(o.after.Name))))
		renamed = o.before.Namespace != o.after.Namespace
	}
	changes := byField(delta.Between(before, after))
	if all := len(changes); folded != nil && fleet.IsCluster(o.after.ID) {
		changes = slices.DeleteFunc(changes, func(c delta.Change) bool { return folded.isRepointing(o.after.ID, c) })
		o.repointed = len(changes) < all
	}
	o.changes, o.warning = lines(mask.For(o.after.ID, before, after), changes), o.handoverWarning()
	if len(changes) == 0 && o.warning == "" {
		return
	}
	switch {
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

// keepAgentsOfKeptClusters corrects the outcome of agents whose cluster stays: an operator removes an agent only with its cluster.
func keepAgentsOfKeptClusters(outcomes []*outcome) {
	kept, prunedNamespaces := map[object.ID]bool{}, map[string]bool{}
	for _, o := range outcomes {
		if o.consequence == Prune && o.before.Is("", "Namespace") && o.before.target == "" && o.warning == "" {
			prunedNamespaces[o.before.Name] = true
		}
	}
	for _, o := range outcomes {
		if o.consequence == Keep && prunedNamespaces[o.before.Namespace] {
			o.consequence, o.warning = Prune, "Carries the keep marks, but its Namespace does not, and is pruned with all that is in it."
		} else if o.consequence == Keep {
			kept[o.before.ID] = true
		}
	}
	for _, o := range outcomes {
		if o.consequence == Prune && kept[o.before.cluster] && (o.before.predicted || o.before.IsAgent) {
			o.consequence, o.changes, o.warning = Keep, nil, ""
		}
	}
}
