package diff

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/model/object"
)

// pair is one object on both sides. One of the two is nil if it is created or pruned.
type pair struct{ before, after *item }

// latest returns the object as it last is.
func (p pair) latest() *item { return cmp.Or(p.after, p.before) }

type matchKey struct {
	target   string
	id       object.ID
	identity string
}

func (it *item) exactKey() matchKey { return matchKey{it.target, it.ID, it.Identity} }

// matchKeys are tried in turn: the very same object, an agent under another name, a name that passes to another agent.
var matchKeys = []func(*item) (key matchKey, applies bool){
	func(it *item) (matchKey, bool) { return it.exactKey(), true },
	func(it *item) (matchKey, bool) {
		return matchKey{target: it.target, identity: it.Identity}, it.Identity != ""
	},
	func(it *item) (matchKey, bool) { return matchKey{target: it.target, id: it.ID}, true },
}

// match pairs the items of the two sides, and overwrites both slices.
func match(before, after []*item) []pair {
	pairs := make([]pair, 0, max(len(before), len(after)))
	// Two renders list the same objects in the same order, up to the first that comes or goes.
	for len(before) > 0 && len(after) > 0 && before[0].exactKey() == after[0].exactKey() {
		pairs, before, after = append(pairs, pair{before[0], after[0]}), before[1:], after[1:]
	}
	for _, keyOf := range matchKeys {
		waiting, taken := map[matchKey][]*item{}, map[*item]bool{}
		for _, it := range before {
			if key, applies := keyOf(it); applies {
				waiting[key] = append(waiting[key], it)
			}
		}
		for _, it := range after {
			if key, applies := keyOf(it); applies && len(waiting[key]) > 0 {
				old := waiting[key][0]
				pairs, waiting[key] = append(pairs, pair{old, it}), waiting[key][1:]
				taken[old], taken[it] = true, true
			}
		}
		isTaken := func(it *item) bool { return taken[it] }
		before, after = slices.DeleteFunc(before, isTaken), slices.DeleteFunc(after, isTaken)
	}
	for _, it := range before {
		pairs = append(pairs, pair{before: it})
	}
	for _, it := range after {
		pairs = append(pairs, pair{after: it})
	}
	return pairs
}
