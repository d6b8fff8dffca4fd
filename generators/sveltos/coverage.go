package sveltos

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
)

// coverageWarnings reports patches that match no object, and global patches that a cluster's override shadows.
func coverageWarnings(agents []*instance, library *library) finding.List {
	matched := map[*namedPatch]bool{}
	var users groups[*patchSet]
	for _, a := range agents {
		users.add(a.global, a)
		users.add(a.override, a)
		a.markMatched(matched)
	}
	findings := shadowWarnings(agents)
	for _, set := range library.compiled {
		if unmatched := slices.DeleteFunc(slices.Clone(set.patches), func(p *namedPatch) bool { return matched[p] }); len(unmatched) > 0 {
			findings.Add(parallel.Map(unmatched, audienceOf(users.members[set]).matchedNothing)...)
		}
	}
	return findings
}

// markMatched marks each patch whose target matches the agent, whether it was applied, discarded, shadowed or failed.
func (a *instance) markMatched(matched map[*namedPatch]bool) {
	for _, p := range a.parts {
		for _, applied := range slices.Concat(p.applied, p.discarded) {
			matched[applied] = true
		}
		for _, failed := range p.failures {
			matched[failed.patch] = true
		}
	}
	for _, shadowed := range a.shadowed {
		matched[shadowed] = true
	}
}

func shadowWarnings(agents []*instance) finding.List {
	type shadow struct {
		override *patchSet
		kind     *kind
		shadowed string
	}
	var shadows groups[shadow]
	for _, a := range agents {
		var lost []string
		for _, global := range a.shadowed {
			repeats := func(own *namedPatch) bool { return strings.TrimSpace(own.Body()) == strings.TrimSpace(global.Body()) }
			if !slices.ContainsFunc(a.override.patches, repeats) {
				lost = append(lost, global.cause.Name)
			}
		}
		if len(lost) > 0 {
			shadows.add(shadow{a.override, a.kind, finding.Enumerate(lost)}, a)
		}
	}
	var findings finding.List
	for s, group := range shadows.all() {
		findings.Add(finding.New(sveltos.GlobalPatchesShadowed,
			finding.At(group[0].cluster.Object, "metadata", "annotations", s.kind.overrideAnnotation),
			"%s hides the global %s from %s", s.override.source, s.shadowed, describe(group)))
	}
	return findings
}
