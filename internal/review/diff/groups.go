package diff

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Group is the members of an entry whose clusters have one value of a label. Value is nil for those without the label.
type Group struct {
	Value *string `json:"value"`
	Count int     `json:"count"`
}

// WaveCount is the members of an entry that restart in one wave. Wave 0 is outside the waves.
type WaveCount struct {
	Wave  int `json:"wave"`
	Count int `json:"count"`
}

// assignWaves says in which wave each agent restarts. One that an operator builds is in its cluster's, if it gets another override.
func assignWaves(outcomes []*outcome) {
	repointed := map[object.ID]int{}
	for _, o := range outcomes {
		if o.repointed {
			repointed[o.after.ID] = o.after.wave
		}
	}
	for _, o := range outcomes {
		if !o.restarts || !o.after.IsAgent {
			continue
		}
		o.wave = max(o.after.wave, repointed[o.after.cluster])
		if was, is := o.before.steering, o.after.steering; was != nil && is != nil && was.Override != is.Override {
			o.wave = is.Wave
		}
	}
}

// waveOrder puts what is outside the waves last.
func waveOrder(wave int) int { return cmp.Or(wave, math.MaxInt) }

// byWave returns nothing unless an agent restarts in a wave.
func byWave(outcomes []*outcome) (waves []WaveCount) {
	counts := map[int]int{}
	for _, o := range outcomes {
		if o.restarts && o.after.IsAgent {
			counts[o.wave]++
		}
	}
	for _, wave := range slices.SortedFunc(maps.Keys(counts), func(a, b int) int { return cmp.Compare(waveOrder(a), waveOrder(b)) }) {
		waves = append(waves, WaveCount{wave, counts[wave]})
	}
	if len(waves) == 0 || waves[0].Wave == 0 {
		return nil
	}
	return waves
}

func (w WaveCount) place() string {
	if w.Wave == 0 {
		return "outside the waves"
	}
	return fmt.Sprint("in wave ", w.Wave)
}

func (r *Report) noteWaves(outcomes []*outcome) {
	var counts []string
	for _, w := range byWave(outcomes) {
		counts = append(counts, finding.Plural(w.Count, "agent")+" "+w.place())
	}
	if len(counts) > 0 {
		r.note("Restarts by wave: %s.", strings.Join(counts, ", "))
	}
}

// clusterOf returns the cluster that an object is, or is generated for, or goes to.
func clusterOf(it *item) object.ID {
	if fleet.IsCluster(it.ID) {
		return it.ID
	}
	target, _ := fleet.ParseCluster(it.target)
	return cmp.Or(it.cluster, target)
}

// byLabel counts the outcomes by the label of their clusters: in the order of their waves, and then of the values.
func (c *comparison) byLabel(outcomes []*outcome) (groups []Group) {
	type key struct {
		isMissing bool
		value     string
	}
	counts, firstWave := map[key]int{}, map[key]int{}
	for _, o := range outcomes {
		id := clusterOf(o.latest())
		if id == (object.ID{}) {
			continue
		}
		k := key{isMissing: true}
		if cluster := cmp.Or(c.newClusters()[id], c.oldClusters()[id]); cluster != nil {
			value := node.Get(cluster.Node, "metadata", "labels", c.groupBy)
			k = key{value == nil, node.Text(value)}
		}
		counts[k]++
		firstWave[k] = min(waveOrder(firstWave[k]), waveOrder(o.wave))
	}
	missingLast := map[bool]int{true: 1}
	for _, k := range slices.SortedFunc(maps.Keys(counts), func(a, b key) int {
		return cmp.Or(cmp.Compare(firstWave[a], firstWave[b]), missingLast[a.isMissing]-missingLast[b.isMissing], strings.Compare(a.value, b.value))
	}) {
		group := Group{Count: counts[k]}
		if !k.isMissing {
			group.Value = &k.value
		}
		groups = append(groups, group)
	}
	return groups
}

func (c *comparison) hasLabel() bool {
	for _, clusters := range []map[object.ID]*object.Object{c.newClusters(), c.oldClusters()} {
		for _, cluster := range clusters {
			if node.Get(cluster.Node, "metadata", "labels", c.groupBy) != nil {
				return true
			}
		}
	}
	return false
}
