package diff

import (
	"crypto/sha256"
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/rbacdiff"
)

// keyedChange is a change of rights, with a key that is equal wherever the same one happens.
type keyedChange struct {
	rbacdiff.Change
	key string
}

// compareRights returns what each subject gains and loses, once for all the targets in which that is the same.
func compareRights(outcomes []*outcome) []RightsEntry {
	byTarget, changed := map[string][]pair{}, map[string]bool{}
	for _, o := range outcomes {
		if it := o.latest(); it.Group == "rbac.authorization.k8s.io" {
			byTarget[it.target] = append(byTarget[it.target], o.pair)
			if o.consequence != "" {
				changed[it.target] = true
			}
		}
	}
	var known parallel.Cache[[sha256.Size]byte, []keyedChange]
	targets := slices.Sorted(maps.Keys(changed))
	perTarget := parallel.Map(targets, func(target string) []keyedChange {
		before, after := rbacObjects(byTarget[target])
		return known.Get(digest(before, after), func() []keyedChange { return keyed(rbacdiff.Compare(before, after)) })
	})

	entries, entryOf := []RightsEntry{}, map[string]int{}
	for i, changes := range perTarget {
		for _, c := range changes {
			if _, seen := entryOf[c.key]; !seen {
				entryOf[c.key], entries = len(entries), append(entries, RightsEntry{Subject: c.Subject, Gained: c.Gained, Lost: c.Lost})
			}
			entry := &entries[entryOf[c.key]]
			entry.Targets = append(entry.Targets, targets[i])
		}
	}
	return entries
}

func rbacObjects(pairs []pair) (before, after []*object.Object) {
	add := func(objects []*object.Object, it *item) []*object.Object {
		if it == nil {
			return objects
		}
		// The annotations name the cluster, and grant nothing.
		return append(objects, object.New(node.Without(it.tree(), "metadata", "annotations")))
	}
	for _, p := range pairs {
		before, after = add(before, p.before), add(after, p.after)
	}
	return before, after
}

func digest(sides ...[]*object.Object) [sha256.Size]byte {
	var text []byte
	for _, objects := range sides {
		for _, o := range objects {
			text = append(text, node.JSON(o.Node)...)
		}
		text = append(text, '\n')
	}
	return sha256.Sum256(text)
}

func keyed(changes []rbacdiff.Change) []keyedChange {
	all := make([]keyedChange, len(changes))
	for i, c := range changes {
		all[i] = keyedChange{c, string(node.JSON(node.From(c)))}
	}
	return all
}
