package sveltos

import (
	"fmt"
	"iter"
	"slices"

	"precast.dev/precast/internal/model/finding"
)

// groups collects agents by key, so that a problem which many agents share is reported as one finding.
type groups[Key comparable] struct {
	keys    []Key
	members map[Key][]*instance
}

// add returns the new size of the group.
func (g *groups[Key]) add(key Key, a *instance) int {
	if g.members == nil {
		g.members = map[Key][]*instance{}
	}
	if g.members[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.members[key] = append(g.members[key], a)
	return len(g.members[key])
}

// all iterates in the order in which the keys were first added.
func (g *groups[Key]) all() iter.Seq2[Key, []*instance] {
	return func(yield func(Key, []*instance) bool) {
		for _, key := range g.keys {
			if !yield(key, g.members[key]) {
				return
			}
		}
	}
}

// describe names agents for a message.
func describe(agents []*instance) string {
	if len(agents) == 1 {
		return agents[0].kind.name + " for " + agents[0].cluster.String()
	}
	return fmt.Sprintf("%d agents, for %s", len(agents), finding.Enumerate(clusterNames(agents)))
}

func clusterNames(agents []*instance) []string {
	names := make([]string, len(agents))
	for i, a := range agents {
		names[i] = a.cluster.String()
	}
	return slices.Compact(names)
}
