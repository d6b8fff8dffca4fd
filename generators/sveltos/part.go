package sveltos

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
)

// part is one of an agent's objects, and the patches that it gets.
type part struct {
	// companion is the unpatched object, or nil for the Deployment.
	companion *node.Node
	applied   []*namedPatch
	// held counts the first of applied, which the template already holds.
	held int
	// draft is the Deployment with the first few pending patches, which drafted counts. It may be nil.
	draft   *draft
	drafted int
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

// replay applies a patch that is known to apply.
func replay(p *namedPatch, current, unpatched *node.Node) *node.Node {
	patched, err := p.Apply(current, unpatched)
	if err != nil {
		panic(fmt.Sprintf("%s applied once and failed the next time: %v", p.cause, err))
	}
	return patched
}

// isDrafted reports whether the draft has all of the object's patches.
func (p *part) isDrafted() bool { return p.draft != nil && p.drafted == len(p.pending()) }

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
