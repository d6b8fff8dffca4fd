package diff

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/object"
)

// entryKey is equal for the outcomes of one entry.
type entryKey struct {
	consequence          Consequence
	group, kind, warning string
	agent, predicted     bool
	changes              string
}

// fold makes one entry of outcomes that are alike, the most severe and then the largest first.
func (c *comparison) fold(outcomes []*outcome) []Entry {
	slices.SortFunc(outcomes, func(a, b *outcome) int {
		if a.wave != b.wave {
			return cmp.Compare(waveOrder(a.wave), waveOrder(b.wave))
		}
		return compareItems(a.latest(), b.latest())
	})
	general := generalise(outcomes)
	keys := parallel.Map(general, func(changes []line) string {
		var key []byte
		for _, l := range changes {
			for _, text := range []string{l.path, l.before, l.after} {
				key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
			}
		}
		return string(key)
	})
	var groups []*group
	groupOf := map[entryKey]*group{}
	for i, o := range outcomes {
		it := o.latest()
		key := entryKey{o.consequence, it.Group, it.Kind, o.warning, it.IsAgent, it.predicted, keys[i]}
		if groupOf[key] == nil {
			groupOf[key] = &group{general: general[i]}
			groups = append(groups, groupOf[key])
		}
		groupOf[key].members = append(groupOf[key].members, o)
	}
	entries := parallel.Map(groups, c.newEntry)
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(slices.Index(bySeverity, a.Consequence)-slices.Index(bySeverity, b.Consequence), len(b.Members)-len(a.Members))
	})
	return entries
}

func compareItems(a, b *item) int {
	if order := object.Compare(a.cluster, b.cluster); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.target, b.target), object.Compare(a.ID, b.ID))
}

// generalise picks for each change the reading that the most objects share. On a tie it takes the one with the fewest placeholders.
func generalise(outcomes []*outcome) [][]line {
	readings := parallel.Map(outcomes, func(o *outcome) [][]line {
		names, all := o.names(), make([][]line, len(o.changes))
		for i, change := range o.changes {
			all[i] = change.readings(names)
		}
		return all
	})
	votes := map[line]int{}
	for _, changes := range readings {
		for _, reading := range slices.Concat(changes...) {
			votes[reading]++
		}
	}
	return parallel.Map(readings, func(changes [][]line) []line {
		best := make([]line, len(changes))
		for i, candidates := range changes {
			best[i] = slices.MaxFunc(candidates, func(a, b line) int { return votes[a] - votes[b] })
		}
		return best
	})
}

// group is the outcomes of one entry, and their changes with placeholders.
type group struct {
	members []*outcome
	general []line
}

func (c *comparison) newEntry(g *group) Entry {
	first, it := g.members[0], g.members[0].latest()
	entry := Entry{
		Consequence: first.consequence, Kind: it.Kind, Agents: it.IsAgent, Predicted: it.predicted, operator: it.operator,
		Restarts: first.restarts, Warning: first.warning, Changes: []Change{}, Waves: byWave(g.members), groupBy: c.groupBy, outcomes: g.members,
	}
	if c.groupBy != "" {
		entry.Groups = c.byLabel(g.members)
	}
	for i, l := range g.general {
		if !slices.ContainsFunc(g.members, func(o *outcome) bool { return o.changes[i] != first.changes[i] }) {
			l = first.changes[i]
		}
		entry.Changes = append(entry.Changes, Change{
			Path: showPlaceholders.Replace(l.path),
			Old:  json.RawMessage(showPlaceholders.Replace(l.before)),
			New:  json.RawMessage(showPlaceholders.Replace(l.after)),
		})
	}
	entry.Members = parallel.Map(g.members, (*outcome).member)
	return entry
}

func (o *outcome) member() Member {
	it := o.latest()
	m := Member{ID: it.ID, Target: it.target, Wave: o.wave}
	if it.IsAgent {
		m.Agent, m.Cluster = it.Alias, it.cluster.String()
	}
	if o.before != nil && o.before.Name != it.Name && !o.before.predicted && !it.predicted {
		m.OldName = o.before.Name
	}
	return m
}
