package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// applyUserPatches applies the inputs of the kind Patch. The generator does so itself, since the overrides must carry them.
// Only those that change the object join p.applied, so that no cluster gets an override which changes nothing.
func (w *patching) applyUserPatches() {
	a := w.agent
	if slices.ContainsFunc(a.settings.in.Patches, func(p *generate.UserPatch) bool {
		return p.MismatchOf(&w.before) == "" && patches.Selects(p, a.cluster.Object)
	}) {
		w.fillIn()
		w.advance(a.withUserPatches(w.part, w.current, w.unpatched))
	}
}

func (a *instance) withUserPatches(p *part, current, unpatched *node.Node) *node.Node {
	patched, results := patches.Apply(a.settings.in.Patches, patches.Subject{
		Source: a.cluster.Object, Unpatched: unpatched, Current: current, IdentityLabels: sveltos.IdentityLabels,
	})
	if p.results = results; patched == current {
		return current
	}
	// Most Patches only add fields. Normalising is needed only to compare a value with the one that it replaces, as 0.5 with 500m.
	before, after, overwritten := current, patched, patch.Overwritten(current, patched)
	if len(overwritten) > 0 {
		before, after = asStored(current), asStored(patched)
		overwritten = patch.Overwritten(before, after)
	}
	if node.Equal(before, after) {
		return current
	}
	for i, r := range results {
		if !r.Changed {
			continue
		}
		applied := &namedPatch{Patch: r.Filled.Patch, cause: r.Of.Cause, user: &results[i]}
		p.applied = append(p.applied, applied)
		if len(overwritten) > 0 && a.settings.Mode == schemas.ModeDeployments {
			current = replay(applied, current, unpatched)
			p.recordResets(r.Of, patch.Overwritten(before, asStored(current)), overwritten)
		}
	}
	return patched
}

// reset is a field of Sveltos' own rendering that a Patch changes.
type reset struct {
	patch *generate.UserPatch
	field string
}

// recordResets blames each field that differs in the end on the first Patch that changes it.
func (p *part) recordResets(by *generate.UserPatch, soFar, final []string) {
	for _, field := range soFar {
		if slices.Contains(final, field) && !slices.ContainsFunc(p.resets, func(r reset) bool { return r.field == field }) {
			p.resets = append(p.resets, reset{by, field})
		}
	}
}

// resetWarnings has one warning for each Patch whose changes Sveltos would undo at its next apply.
func resetWarnings(agents []*instance) (findings finding.List) {
	var affected groups[*generate.UserPatch]
	fields := map[*generate.UserPatch][]string{}
	for _, a := range agents {
		for i := range a.parts {
			for _, r := range a.parts[i].resets {
				affected.add(r.patch, a)
				if !slices.Contains(fields[r.patch], r.field) {
					fields[r.patch] = append(fields[r.patch], r.field)
				}
			}
		}
	}
	for p, group := range affected.all() {
		findings.Add(finding.New(sveltos.PatchResetBySveltos, p.Cause.Place,
			"Sveltos would reset %s in %s", finding.Enumerate(fields[p]), describe(slices.Compact(group))))
	}
	return findings
}

func (p *part) hasUserPatch() bool {
	return slices.ContainsFunc(p.applied, func(n *namedPatch) bool { return n.user != nil })
}
