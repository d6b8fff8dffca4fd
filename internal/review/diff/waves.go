package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// noteWaves counts the agents that restart in each wave. An agent that an operator builds is in the wave of its cluster.
func (r *Report) noteWaves(outcomes []*outcome) {
	repointed := map[object.ID]int{}
	for _, o := range outcomes {
		if o.repointed {
			repointed[o.after.ID] = o.after.wave
		}
	}
	restarts := map[int]int{}
	for _, o := range outcomes {
		if o.restarts && o.after.IsAgent {
			restarts[max(o.after.wave, repointed[o.after.cluster])]++
		}
	}
	var counts []string
	for _, wave := range slices.Sorted(maps.Keys(restarts)) {
		if wave > 0 {
			counts = append(counts, fmt.Sprintf("%s in wave %d", finding.Plural(restarts[wave], "agent"), wave))
		}
	}
	if len(counts) > 0 && restarts[0] > 0 {
		counts = append(counts, finding.Plural(restarts[0], "agent")+" outside the waves")
	}
	if len(counts) > 0 {
		r.note("Restarts by wave: %s.", strings.Join(counts, ", "))
	}
}
