package sveltos

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/identity"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/patch"
)

// part is one of an agent's objects, and the patches that it gets.
type part struct {
	// companion is the unpatched object, or nil for the Deployment.
	companion *node.Node
	applied   []*namedPatch
	// held counts the first of applied, which the template already holds.
	held int
	// discarded are the matching patches that have no effect, because one of them deletes the whole object.
	discarded []*namedPatch
	// failures are the patches that could not be applied. They are skipped, so that one run reports them all.
	failures []failure
	// results are those of the matching inputs of the kind Patch, and resets what Sveltos would undo of them.
	results []generate.PatchResult
	resets  []reset
}

type failure struct {
	patch *namedPatch
	code  finding.Rule
	err   error
}

// matches implements Sveltos' rule: a target must match both the unpatched object and the result of the earlier patches.
func matches(p *patch.Patch, current, unpatched *node.Node) bool {
	return p.Mismatch(unpatched) == "" && (current == unpatched || p.Mismatch(current) == "")
}

func (p *part) applyMatching(current, unpatched *node.Node, candidates []*namedPatch) *node.Node {
	for _, candidate := range candidates {
		if candidate.DeletesObject() && candidate.Mismatch(unpatched) == "" {
			// Sveltos then sends the object as it was, without any patch.
			p.discarded = slices.DeleteFunc(slices.Clone(candidates), func(n *namedPatch) bool { return n.Mismatch(unpatched) != "" })
			return current
		}
	}
	for _, candidate := range candidates {
		if !matches(candidate.Patch, current, unpatched) {
			continue
		}
		patched, err := candidate.Apply(current, unpatched)
		if err != nil {
			p.failures = append(p.failures, failure{candidate, finding.PatchFailed, err})
		} else if err := identity.Check(unpatched, patched, sveltos.IdentityLabels); err != nil {
			p.failures = append(p.failures, failure{candidate, finding.PatchChangedIdentity, err})
		} else {
			current, p.applied = patched, append(p.applied, candidate)
		}
	}
	return current
}

// replay applies a patch that is known to apply.
func replay(p *namedPatch, current, unpatched *node.Node) *node.Node {
	patched, err := p.Apply(current, unpatched)
	if err != nil {
		panic(fmt.Sprintf("%s applied once and failed the next time: %v", p.cause, err))
	}
	return patched
}

func (p *part) kind() string {
	if p.companion == nil {
		return "Deployment"
	}
	return node.Text(p.companion, "kind")
}

// patchFailures returns one finding for each patch and kind of object, however many agents the patch fails on.
func patchFailures(agents []*instance) finding.List {
	type site struct {
		patch *namedPatch
		kind  string
	}
	var sites groups[site]
	first := map[site]failure{}
	for _, a := range agents {
		for _, p := range a.parts {
			for _, f := range p.failures {
				if at := (site{f.patch, p.kind()}); sites.add(at, a) == 1 {
					first[at] = f
				}
			}
		}
	}
	var findings finding.List
	for at, failed := range sites.all() {
		prefix := fmt.Sprintf("fails on the %s of %s: ", at.kind, describe(failed))
		findings.Add(patches.Finding(first[at].code, at.patch.cause.Place, prefix, first[at].err))
	}
	return findings
}

func (p *part) failed() bool {
	return len(p.failures) > 0 || slices.ContainsFunc(p.results, func(r generate.PatchResult) bool { return r.Err != nil })
}
