package controller

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
)

// digests has a digest of the items of each unit of a stream. A unit is what apply.Options.UnitOf says can be planned alone.
type digests map[object.ID]uint64

var digestSeed = maphash.MakeSeed()

func digestsOf(stream *apply.Stream, opts *apply.Options) digests {
	all := digests{}
	for _, item := range stream.Items {
		all[opts.UnitOf(item.ID, item.Source)] += maphash.Bytes(digestSeed, item.JSON)
	}
	return all
}

// progress is what earlier passes have achieved, so that the next can leave it out.
type progress struct {
	opts *apply.Options
	// rendered and objects describe the stream of the last pass, and sources is the digest of what its pruning depended on.
	rendered digests
	objects  map[object.ID]bool
	sources  uint64
	// settled has the results of the units that are applied, and have not drifted since.
	settled map[object.ID][]apply.Result
	// kept are the members that the last pruning left, and pruneFailed says that it may have failed to delete others.
	kept        []apply.Result
	pruneFailed bool
	// warnings last until the next whole pass.
	warnings []string
	// clusters existed in the last pass. It is nil before the first, which began at startedAt.
	clusters  map[object.ID]bool
	startedAt time.Time
	// goals are those of the rollouts that have stopped since a whole pass last ended without an error.
	goals map[string]bool
}

// work is what one pass applies.
type work struct {
	// stream is nil if there is nothing to do.
	stream         *apply.Stream
	annotations    []apply.Annotate
	isWhole, prune bool
	// isForNewcomers says that no cluster of the work has run anything that it could break.
	isForNewcomers bool
}

// part returns the work for some units, and for the objects that their annotations name.
func (s *progress) part(g *goal, units, rest map[object.ID]bool) (w work) {
	for _, id := range slices.SortedFunc(maps.Keys(units), object.Compare) {
		if step, isEdited := g.annotations[id]; isEdited {
			w.annotations = append(w.annotations, step)
			for _, required := range step.Requires {
				units[required] = true
			}
		}
	}
	for unit := range units {
		delete(s.settled, unit)
	}
	w.stream = g.stream.Part(func(item *apply.Item) bool { return units[s.opts.UnitOf(item.ID, item.Source)] }, rest)
	return w
}

// planNewcomers returns the work for the clusters that were created since the last pass. They wait for no wave.
func (s *progress) planNewcomers(g *goal) work {
	if s.rendered == nil {
		s.startedAt = time.Now().Truncate(time.Second) // As precise as a creationTimestamp.
		return work{}
	}
	units := map[object.ID]bool{}
	for _, source := range g.sources {
		// An older cluster is unknown only because its kind could not be read, and has running workloads.
		if id := source.ID; g.clusters[id] && !s.clusters[id] && g.digests[id] != 0 && !source.GetCreationTimestamp().Time.Before(s.startedAt) {
			units[id], s.rendered[id], s.clusters[id] = true, g.digests[id], true
		}
	}
	if len(units) == 0 {
		return work{}
	}
	w := s.part(g, units, nil)
	for i := range w.annotations {
		w.annotations[i].Wave = 0
	}
	for _, item := range w.stream.Items {
		s.objects[item.ID], item.Traits.Wave = true, 0
	}
	w.isForNewcomers = true
	return w
}

// mostChanged is how many clusters may change before a pass plans them all. A process that takes over
// recognises the batches of a rollout by all that was planned, and it always starts with a whole pass.
const mostChanged = 10

// plan returns what must be applied to reach a goal, and forgets that it was settled.
func (s *progress) plan(g *goal, drifted map[object.ID]bool, whole bool) work {
	units, changed := map[object.ID]bool{}, 0
	maps.DeleteFunc(s.settled, func(unit object.ID, _ []apply.Result) bool {
		return g.digests[unit] != s.rendered[unit] || drifted[unit]
	})
	for unit, digest := range g.digests {
		if s.settled[unit] == nil {
			units[unit] = true
		}
		if digest != s.rendered[unit] && fleet.IsCluster(unit) {
			changed++
		}
	}
	for id, step := range g.annotations {
		if len(step.Set) > 0 {
			units[id] = true
		}
	}
	s.addEarlierWaves(g, units)
	hasLeft, sourcesChanged := s.remember(g)
	hasWork := hasLeft || len(units) > 0
	switch {
	case whole || changed > mostChanged || hasWork && g.stream.Seal == nil: // The checks on a stream without a seal need all of it.
		s.settled, s.warnings = map[object.ID][]apply.Result{}, nil
		annotations := slices.SortedFunc(maps.Values(g.annotations), func(a, b apply.Annotate) int {
			return object.Compare(a.Resource.ID(a.Live), b.Resource.ID(b.Live))
		})
		return work{stream: g.stream, annotations: annotations, isWhole: true, prune: s.opts.Prune}
	case s.opts.Prune && (hasLeft || s.pruneFailed || len(s.kept) > 0 && (hasWork || sourcesChanged)):
		return s.pruning(g, units)
	case hasWork:
		return s.part(g, units, nil)
	}
	return work{}
}

// addEarlierWaves adds the waves before the last in which a cluster now renders differently.
// They may have got the same change before, and the applier waits only for what it has planned.
func (s *progress) addEarlierWaves(g *goal, units map[object.ID]bool) {
	waves, last := map[object.ID]int{}, 0
	for _, item := range g.stream.Items {
		if item.Traits.Wave > 0 {
			waves[s.opts.UnitOf(item.ID, item.Source)] = item.Traits.Wave
		}
	}
	for id, step := range g.annotations {
		if step.Wave > 0 {
			waves[id] = step.Wave
		}
	}
	for unit := range units {
		if g.digests[unit] != s.rendered[unit] {
			last = max(last, waves[unit])
		}
	}
	for unit, wave := range waves {
		if wave < last {
			units[unit] = true
		}
	}
}

// remember notes a goal, and tells how it differs from the last in what pruning depends on.
func (s *progress) remember(g *goal) (hasLeft, sourcesChanged bool) {
	objects := make(map[object.ID]bool, len(g.stream.Items))
	for _, item := range g.stream.Items {
		objects[item.ID] = true
	}
	for id := range s.objects {
		hasLeft = hasLeft || !objects[id]
	}
	sourcesChanged = s.sources != g.sourcesDigest
	s.rendered, s.objects, s.sources, s.clusters = g.digests, objects, g.sourcesDigest, g.clusters
	return hasLeft, sourcesChanged
}

// pruning leaves out only the settled clusters: the protections of pruning look at all else in the stream.
func (s *progress) pruning(g *goal, units map[object.ID]bool) work {
	rest := map[object.ID]bool{}
	for unit, results := range s.settled {
		if units[unit] || !fleet.IsCluster(unit) {
			units[unit] = true
			continue
		}
		for _, result := range results {
			rest[result.Object] = true
		}
	}
	w := s.part(g, units, rest)
	w.prune = true
	return w
}

// record notes the outcome of some work, and completes its report with what the work left out.
func (s *progress) record(w work, report *apply.Report, err error) {
	fresh := report.Results
	for _, results := range s.settled {
		report.Results = append(report.Results, results...)
	}
	if w.prune || w.isWhole {
		s.kept = apply.Where(fresh, func(result apply.Result) bool { return result.Action == apply.Kept })
		s.pruneFailed = slices.ContainsFunc(fresh, func(result apply.Result) bool { return result.Action == apply.Failed })
	} else {
		report.Results = append(report.Results, s.kept...)
	}
	s.warnings = append(s.warnings, apply.Where(report.Warnings, func(warning string) bool { return !slices.Contains(s.warnings, warning) })...)
	if report.Warnings = s.warnings; err == nil {
		s.settle(fresh)
	}
	if err == nil && w.isWhole {
		clear(s.goals)
	}
}

func (s *progress) settle(results []apply.Result) {
	unfinished := map[object.ID]bool{}
	for _, result := range results {
		switch unit := s.opts.UnitOf(result.Object, result.Source); {
		case result.Action.IsFailure() || result.Action == apply.Skipped:
			unfinished[unit] = true
		case slices.Contains([]apply.Action{apply.Kept, apply.Pruned, apply.Detached}, result.Action): // It is not in the stream.
		case s.rendered[unit] != 0:
			s.settled[unit] = append(s.settled[unit], apply.Result{Object: result.Object, Source: result.Source, Action: apply.Unchanged})
		}
	}
	for unit := range unfinished {
		delete(s.settled, unit)
	}
}
