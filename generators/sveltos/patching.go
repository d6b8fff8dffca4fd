package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate/identity"
	"precast.dev/precast/internal/pipeline/patch"
)

// patching is one object on its way through its patches. A Deployment goes from draft to draft for as long as it can.
type patching struct {
	*part
	agent              *instance
	unpatched, current *node.Node
	// before and now are what targets see of the two trees.
	before, now patch.Subject
	// start is the draft of unpatched, or nil once the trees have the agent's own values.
	start *draft
}

func (a *instance) startPatching(p *part) patching {
	w := patching{part: p, agent: a, unpatched: p.companion}
	if p.companion == nil {
		w.start = a.firstDraft(a.cluster.provider)
		p.draft, w.unpatched = w.start, w.start.Tree
	}
	w.current, w.before = w.unpatched, a.subject(w.unpatched)
	w.now = w.before
	return w
}

func (w *patching) advance(patched *node.Node) { w.current, w.now = patched, w.agent.subject(patched) }

// fillIn leaves the drafts.
func (w *patching) fillIn() {
	if w.start != nil {
		values := w.agent.values(w.agent.name)
		w.unpatched, w.current, w.start = w.start.Fill(values), w.draft.Fill(values), nil
	}
}

func (w *patching) isMeant(p *namedPatch) bool { return p.MismatchOf(&w.before) == "" }

func (w *patching) applyMatching(candidates []*namedPatch) {
	if slices.ContainsFunc(candidates, func(p *namedPatch) bool { return p.DeletesObject() && w.isMeant(p) }) {
		// Sveltos then sends the object as it was, without any patch.
		w.discarded = slices.DeleteFunc(slices.Clone(candidates), func(p *namedPatch) bool { return !w.isMeant(p) })
		return
	}
	for _, p := range candidates {
		// This is Sveltos' rule: a target must match both the unpatched object and the result of the earlier patches.
		if w.isMeant(p) && p.MismatchOf(&w.now) == "" {
			w.apply(p)
		}
	}
}

func (w *patching) apply(p *namedPatch) {
	if w.start != nil {
		if next := w.draft.after(p, w.start); next != nil {
			w.draft, w.drafted, w.applied = next, w.drafted+1, append(w.applied, p)
			w.advance(next.Tree)
			return
		}
	}
	w.fillIn()
	patched, err := p.Apply(w.current, w.unpatched)
	if err != nil {
		w.failures = append(w.failures, failure{p, finding.PatchFailed, err})
	} else if err := identity.Check(w.unpatched, patched, sveltos.IdentityLabels); err != nil {
		w.failures = append(w.failures, failure{p, finding.PatchChangedIdentity, err})
	} else {
		w.applied = append(w.applied, p)
		w.advance(patched)
	}
}
