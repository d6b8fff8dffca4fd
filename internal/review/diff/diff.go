// Package diff says what a change does to a fleet: it compares the objects of two
// sides, names the consequence of each difference, and folds those that are alike.
package diff

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/review/field"
)

// Options adjust a comparison. Target, Shard and GeneratedOnly narrow both sides.
// Strict holds for the new side only, or a change could never remove a warning.
type Options struct {
	load.Options
	// Ignore are the fields to leave out, and GroupBy the label of the clusters by which each change is counted.
	Ignore  []field.Path
	GroupBy string
}

// Compare reads both sides and returns their difference with the new side's warnings.
// With an error, the findings are those of the sides that are at fault.
func Compare(oldSource, newSource Source, opts Options) (*Report, finding.List, error) {
	shard, err := fleet.ParseShard(opts.Shard)
	if err != nil {
		return nil, nil, err
	}
	before, after := &side{Source: oldSource, role: "old"}, &side{Source: newSource, role: "new", strict: opts.Strict}
	sides := []*side{before, after}
	parallel.Map(sides, func(s *side) *side { return s.load(opts) })
	before.guessForm(after)
	after.guessForm(before)
	if findings, problems := failures(sides); len(problems) > 0 {
		return nil, findings, errors.New(strings.Join(problems, ", and "))
	}

	report := &Report{Warnings: newWarnings(before.findings, after.findings), oldIsRendered: before.Form == Rendered}
	folded := report.predictAll(before, after)
	if opts.Target != "" && !before.has(opts.Target) && !after.has(opts.Target) {
		return nil, after.findings, fmt.Errorf("neither side has objects for the target %s: name a cluster that runs its agents itself", opts.Target)
	}
	for _, s := range sides {
		s.narrow(opts, shard)
	}
	if opts.Target == "" {
		report.keepSharedTargets(before, after)
	}
	report.noteMissingPaths(oldSource)
	report.noteForms(before, after, opts)
	report.compare(&comparison{
		folded: folded, ignored: opts.Ignore, groupBy: opts.GroupBy, lacksInputs: opts.GeneratedOnly,
		oldClusters: sync.OnceValue(before.clusters), newClusters: sync.OnceValue(after.clusters),
	}, before.items, after.items)
	return report, after.findings, nil
}

func failures(sides []*side) (findings finding.List, problems []string) {
	for _, s := range sides {
		if count := s.findings.Count(finding.Error); count > 0 {
			findings.Add(s.findings...)
			problems = append(problems, fmt.Sprintf("the %s side, %s, has %s", s.role, finding.Printable(s.name), finding.Plural(count, "error")))
		}
	}
	return findings, problems
}

// keepSharedTargets leaves out the targets that a stream lacks, since a stream holds only one.
func (r *Report) keepSharedTargets(before, after *side) {
	stream, whole := before, after
	if before.isStream == after.isStream {
		return
	} else if after.isStream {
		stream, whole = after, before
	}
	held := map[string]bool{"": len(stream.items) == 0}
	for _, it := range stream.items {
		held[it.target] = true
	}
	r.dropTargets(whole, stream, func(it *item) bool { return !held[it.target] })
}

func (r *Report) dropTargets(whole, stream *side, unwanted func(*item) bool) {
	left := map[string]bool{}
	whole.items = slices.DeleteFunc(whole.items, func(it *item) bool {
		if unwanted(it) {
			left[it.target] = true
		}
		return unwanted(it)
	})
	if len(left) > 0 {
		r.note("Not compared: %s that the %s side, a stream, does not hold. A tree from render -o holds them all.",
			finding.Plural(len(left), "target"), stream.role)
	}
}

func (r *Report) noteForms(before, after *side, opts Options) {
	isInput := func(it *item) bool { return !it.generated }
	for _, sides := range [][2]*side{{before, after}, {after, before}} {
		s, other := sides[0], sides[1]
		if s.formIsGuessed {
			r.note("The %s side has no RenderConfig and nothing generated, and is taken for rendered output. If it is not, pass --%s-is inputs.", s.role, s.role)
		}
		if s.Form == Rendered && len(s.items) > 0 && len(s.plain) == 0 && !opts.GeneratedOnly && slices.ContainsFunc(other.items, isInput) {
			r.note("The %s side holds generated objects only. If it was rendered with --generated-only, pass that here too.", s.role)
		}
	}
}

// comparison is what the pairs of one report share.
type comparison struct {
	folded  overrideRefs
	ignored []field.Path
	groupBy string
	// lacksInputs says that the output has no clusters, so no tool prunes one.
	lacksInputs bool
	// isExact lets every difference count, and does not ask what would be pruned.
	isExact                  bool
	oldClusters, newClusters func() map[object.ID]*object.Object
	ofPatterns               parallel.Cache[patternPair, *outcome]
}

func (r *Report) compare(c *comparison, before, after []*item) {
	outcomes := parallel.Map(match(before, after), c.compare)
	c.followOwners(outcomes)
	assignWaves(outcomes)
	var changed []*outcome
	for _, o := range outcomes {
		r.count(o)
		if o.consequence != "" && !o.isOverride {
			changed = append(changed, o)
		}
		if o.consequence == Restart && o.after.predicted && o.after.RestartNote != "" {
			r.note("%s", o.after.RestartNote)
		}
	}
	r.noteWaves(changed)
	r.Entries, r.GroupBy = c.fold(changed), c.groupBy
	r.Rights = c.compareRights(outcomes)
	if c.groupBy != "" && !c.hasLabel() {
		r.note("No cluster on either side has the label of --group-by.")
	}
	if r.Summary.Ignored > 0 {
		r.note("Left out by --ignore: changes to %s.", finding.Plural(r.Summary.Ignored, "object"))
		if !slices.ContainsFunc(changed, func(o *outcome) bool { return o.latest().predicted }) &&
			slices.ContainsFunc(outcomes, func(o *outcome) bool { return o.hasIgnored && o.after.predicted }) {
			r.Overrides = OverrideChurn{} // They carry only what is ignored.
		}
	}
}
