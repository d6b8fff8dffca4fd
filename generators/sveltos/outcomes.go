package sveltos

import (
	"fmt"
	"maps"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/patch"
)

// outcomes reports, for one object, whether each global and per-cluster patch was applied, and why not.
func (a *instance) outcomes(p *part) []generate.Outcome {
	candidates := a.global.all()
	if a.override != a.global {
		candidates = slices.Concat(candidates, a.override.all())
	}
	outcomes, unpatched := make([]generate.Outcome, len(candidates)), a.unpatchedSubject(p)
	for i, candidate := range candidates {
		o := generate.Outcome{Cause: &candidate.cause, Fate: generate.Applied}
		if !slices.Contains(p.applied, candidate) {
			o.Fate, o.Why = a.whyNotApplied(p, candidate, &unpatched)
			o.Nearness = candidate.Nearness(&unpatched)
			o.Otherwise = func() (generate.Step, bool) { return a.stepIfApplied(p, candidate) }
		}
		outcomes[i] = o
	}
	return outcomes
}

func (a *instance) whyNotApplied(p *part, candidate *namedPatch, unpatched *patch.Subject) (generate.Fate, func() generate.Reason) {
	because := func(format string, args ...any) func() generate.Reason {
		return func() generate.Reason { return generate.Reason{Message: fmt.Sprintf(format, args...)} }
	}
	failed := slices.IndexFunc(p.failures, func(f failure) bool { return f.patch == candidate })
	switch {
	case failed >= 0:
		return generate.Failed, because("%s", patches.Finding(p.failures[failed].code, finding.Place{}, "", p.failures[failed].err).Message)
	case candidate.MismatchOf(unpatched) != "":
		return generate.Unmatched, func() generate.Reason { return patches.Mismatch(candidate.Patch, a.unpatched(p)) }
	case slices.Contains(p.discarded, candidate):
		deleter := p.discarded[slices.IndexFunc(p.discarded, (*namedPatch).DeletesObject)]
		return generate.Voided, because("%s deletes the whole object, so Sveltos deploys it unpatched", deleter.cause.Name)
	case !slices.Contains(a.patches(), candidate):
		return generate.Hidden, because("the override %s replaces the global patches", a.override.source)
	}
	return generate.Unmatched, func() generate.Reason { return a.lateMismatch(p, candidate) }
}

// lateMismatch explains a target that matches the unpatched object, but no longer matches once the earlier patches are applied.
func (a *instance) lateMismatch(p *part, candidate *namedPatch) generate.Reason {
	unpatched, order := a.unpatched(p), a.patches()
	current, turn := unpatched, slices.Index(order, candidate)
	var reason generate.Reason
	for _, applied := range p.pending() {
		if applied.user != nil || slices.Index(order, applied) > turn {
			break
		}
		matched := candidate.Mismatch(current) == ""
		if current = replay(applied, current, unpatched); matched && candidate.Mismatch(current) != "" {
			reason = patches.Mismatch(candidate.Patch, current)
			reason.Message += " after " + applied.cause.String()
		}
	}
	return reason
}

func (a *instance) stepIfApplied(p *part, candidate *namedPatch) (generate.Step, bool) {
	before := a.build(p)
	after, err := candidate.Apply(before, a.unpatched(p))
	if err != nil || candidate.DeletesObject() {
		return generate.Step{}, false
	}
	return generate.Step{Cause: candidate.cause, Node: asStored(after), Wrote: written(candidate, before, after)}, true
}

// inventory lists every key of the referenced patch ConfigMaps, and those keys of unreferenced ConfigMaps that look like patches.
func (l *library) inventory() []generate.Patch {
	var all []generate.Patch
	for _, id := range slices.SortedFunc(maps.Keys(l.configMaps), object.Compare) {
		source, set := l.configMaps[id], l.compiled[id]
		data := maps.Collect(node.Fields(node.Get(source.Node, "data")))
		for _, key := range slices.Sorted(maps.Keys(data)) {
			cause := keyCause(source, key)
			if set != nil {
				compiled := slices.ContainsFunc(set.patches, func(p *namedPatch) bool { return p.cause == cause })
				all = append(all, generate.Patch{Cause: cause, Invalid: !compiled})
			} else if looksLikePatch(source, node.Text(data[key])) {
				all = append(all, generate.Patch{Cause: cause, Unreferenced: true})
			}
		}
	}
	return all
}

// looksLikePatch accepts a strategic merge patch without a target only in the chart's ConfigMaps, since any manifest parses as one.
func looksLikePatch(source *object.Object, text string) bool {
	p, err := patch.Parse(text)
	return err == nil && (!p.IsLegacy() || !p.IsMerge() || slices.ContainsFunc(kinds, func(k *kind) bool { return k.chartConfigMap == source.Name }))
}
