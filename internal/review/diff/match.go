package diff

import (
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
)

// pair is one object on both sides. One of the two is nil if it is created or pruned.
type pair struct{ before, after *item }

// latest returns the object as it last is.
func (p pair) latest() *item {
	if p.after != nil {
		return p.after
	}
	return p.before
}

type matchKey struct {
	target   string
	id       object.ID
	identity sveltos.Identity
}

// matchKeys are tried in turn: the very same object, an agent under another name, a name that passes to another agent.
var matchKeys = []func(*item) (key matchKey, applies bool){
	func(it *item) (matchKey, bool) { return matchKey{it.target, it.ID, it.identity}, true },
	func(it *item) (matchKey, bool) {
		return matchKey{target: it.target, identity: it.identity}, it.identity.Feature != ""
	},
	func(it *item) (matchKey, bool) { return matchKey{target: it.target, id: it.ID}, true },
}

func match(before, after []*item) []pair {
	pairs := make([]pair, 0, max(len(before), len(after)))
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
		before, after = untaken(before, taken), untaken(after, taken)
	}
	for _, it := range before {
		pairs = append(pairs, pair{before: it})
	}
	for _, it := range after {
		pairs = append(pairs, pair{after: it})
	}
	return pairs
}

func untaken(items []*item, taken map[*item]bool) []*item {
	var rest []*item
	for _, it := range items {
		if !taken[it] {
			rest = append(rest, it)
		}
	}
	return rest
}
