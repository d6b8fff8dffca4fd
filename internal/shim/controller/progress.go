package controller

import (
	"hash/maphash"
	"slices"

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
}

// work is what one pass applies.
type work struct {
	// stream is nil if there is nothing to do.
	stream         *apply.Stream
	isWhole, prune bool
}

// plan returns what must be applied to reach a goal, and forgets that it was settled.
func (s *progress) plan(g *goal, drifted map[object.ID]bool, whole bool) work {
	changed := 0
	for unit, before := range s.rendered {
		now, isRendered := g.digests[unit]
		if now != before || drifted[unit] {
			delete(s.settled, unit)
		}
		if now != before && isRendered && fleet.IsCluster(unit) {
			changed++
		}
	}
	hasLeft, sourcesChanged := s.remember(g)
	// Batches take a change to several clusters for the same one only if each attempt plans the same objects.
	// The checks on a stream without a seal need all of it.
	if whole || changed > 1 || g.stream.Seal == nil && len(s.settled) < len(g.digests) {
		s.settled, s.warnings = map[object.ID][]apply.Result{}, nil
		return work{stream: g.stream, isWhole: true, prune: s.opts.Prune}
	}
	hasWork := hasLeft || len(s.settled) < len(g.digests)
	if s.opts.Prune && (hasLeft || s.pruneFailed || len(s.kept) > 0 && (hasWork || sourcesChanged)) {
		return s.pruning(g)
	} else if !hasWork {
		return work{}
	}
	return work{stream: g.stream.Part(s.isUnsettled, nil)}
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
	s.rendered, s.objects, s.sources = g.digests, objects, g.sourcesDigest
	return hasLeft, sourcesChanged
}

func (s *progress) isUnsettled(item *apply.Item) bool {
	return s.settled[s.opts.UnitOf(item.ID, item.Source)] == nil
}

// pruning leaves out only the settled clusters: the protections of pruning look at all else in the stream.
func (s *progress) pruning(g *goal) work {
	rest := map[object.ID]bool{}
	for unit, results := range s.settled {
		if !fleet.IsCluster(unit) {
			delete(s.settled, unit)
			continue
		}
		for _, result := range results {
			rest[result.Object] = true
		}
	}
	return work{stream: g.stream.Part(s.isUnsettled, rest), prune: true}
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
