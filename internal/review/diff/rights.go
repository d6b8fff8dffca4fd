package diff

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/rbacdiff"
)

// compareRights returns what each subject gains and loses, once for all the targets in which that is the same.
func (c *comparison) compareRights(outcomes []*outcome) []RightsEntry {
	byTarget, changed := map[string][]pair{}, map[string]bool{}
	for _, o := range outcomes {
		if it := o.latest(); it.Group == "rbac.authorization.k8s.io" {
			p := o.pair
			if o.consequence == Keep {
				p.after = p.before
			}
			byTarget[it.target] = append(byTarget[it.target], p)
			if o.consequence != "" || o.hasIgnored {
				changed[it.target] = true
			}
		}
	}
	var known parallel.Cache[[sha256.Size]byte, []rbacdiff.Change] // Most managed clusters have the same RBAC.
	var keys parallel.Cache[*rbacdiff.Change, string]
	targets := slices.Sorted(maps.Keys(changed))
	perTarget := parallel.Map(targets, func(target string) []rbacdiff.Change {
		before, after := c.rbacObjects(byTarget[target])
		var text []byte
		for _, o := range slices.Concat(before, after) {
			text = append(text, node.JSON(o.Node)...)
		}
		digest := sha256.Sum256(fmt.Append(text, len(before)))
		return known.Get(digest, func() []rbacdiff.Change { return rbacdiff.Compare(before, after) })
	})

	entries, entryOf := []RightsEntry{}, map[string]int{}
	for i, changes := range perTarget {
		for j, change := range changes {
			key := keys.Get(&changes[j], func() string { return string(node.JSON(node.From(change))) })
			if _, seen := entryOf[key]; !seen {
				entryOf[key], entries = len(entries), append(entries, RightsEntry{Subject: change.Subject, Gained: change.Gained, Lost: change.Lost})
			}
			entry := &entries[entryOf[key]]
			entry.Targets = append(entry.Targets, targets[i])
		}
	}
	return entries
}

func (c *comparison) rbacObjects(pairs []pair) (before, after []*object.Object) {
	add := func(objects []*object.Object, it *item) []*object.Object {
		if it == nil {
			return objects
		}
		// Labels can aggregate a role, even if they are ignored. The annotations name the cluster, and grant nothing.
		whole := it.tree()
		metadata := node.Without(node.Get(whole, "metadata"), "annotations")
		return append(objects, object.New(node.With(c.withoutIgnored(whole), metadata, "metadata")))
	}
	for _, p := range pairs {
		before, after = add(before, p.before), add(after, p.after)
	}
	return before, after
}
