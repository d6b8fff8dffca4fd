package sveltos

import (
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// heldPatch is a patch that a template already holds, because it was taken from a patched fleet.
//
// An agent's held patches come first in part.applied. They are never applied to the template
// again, but an override carries them, since Sveltos starts from its own, clean template.
type heldPatch struct {
	schemas.HeldPatch
	parsed *patch.Patch
	place  finding.Place
}

func (t *template) readHeldPatches(records []schemas.HeldPatch) []heldPatch {
	var held []heldPatch
	for i, record := range records {
		parsed, _ := patch.Parse(record.Content) // checkRelease has parsed it.
		held = append(held, heldPatch{record, parsed, finding.At(t.release, t.releasePath.Child("patches").Index(i)...)})
	}
	return held
}

func (h *heldPatch) String() string { return fmt.Sprintf("%s[%s]", h.ConfigMap, h.Key) }

func (h *heldPatch) hasKeyOf(p *namedPatch) bool {
	return p.cause.Kind == generate.ByPatch && strings.HasSuffix(p.cause.Name, "["+h.Key+"]")
}

// is reports whether a patch is the held one. Only its layout may differ.
func (h *heldPatch) is(p *namedPatch) bool { return h.hasKeyOf(p) && h.doesTheSameAs(p.Patch) }

func (h *heldPatch) doesTheSameAs(p *patch.Patch) bool {
	if strings.TrimSpace(h.parsed.Body()) == strings.TrimSpace(p.Body()) {
		return true
	}
	if !h.parsed.IsMerge() || !p.IsMerge() {
		return h.parsed.IsMerge() == p.IsMerge() && slices.EqualFunc(h.parsed.Operations(), p.Operations(), sameOperation)
	}
	held, _ := node.ParseYAML([]byte(h.parsed.Body())) // Both have been parsed before.
	other, _ := node.ParseYAML([]byte(p.Body()))
	return len(held) > 0 && len(other) > 0 && node.Equal(held[0].Content[0], other[0].Content[0])
}

func sameOperation(a, b patch.Operation) bool {
	return a.Op == b.Op && a.Path == b.Path && a.From == b.From && node.Equal(a.Value, b.Value)
}

// chooseTemplate picks the first template that holds only patches which the agent gets, and returns those patches and its others.
// If there is none, it picks the first, and records a patch that the agent lacks.
func (a *instance) chooseTemplate() (held, others []*namedPatch) {
	templates := a.templatesFor(a.managed)
	for _, t := range templates {
		if held, others = a.useTemplate(t); a.lacksHeld == nil {
			return held, others
		}
	}
	return a.useTemplate(templates[0])
}

func (a *instance) useTemplate(t *template) (held, others []*namedPatch) {
	a.template, a.lacksHeld = t, nil
	a.name = a.deploymentName()
	if others = a.patches(); len(t.heldPatches) == 0 {
		return nil, others
	}
	unpatched := a.fill(a.name, a.cluster.provider)
	if i := slices.IndexFunc(others, voids(unpatched)); i >= 0 {
		// Sveltos then applies no patch at all, so only a template that was taken from such an agent fits.
		if !slices.ContainsFunc(t.heldPatches, func(h heldPatch) bool { return h.is(others[i]) }) {
			a.lacksHeld = &t.heldPatches[0]
		}
		return nil, others
	}
	others = slices.Clone(others)
	for i := range t.heldPatches {
		h := &t.heldPatches[i]
		if at := slices.IndexFunc(others, func(p *namedPatch) bool { return h.is(p) && p.Mismatch(unpatched) == "" }); at >= 0 {
			held = append(held, others[at])
			others = slices.Delete(others, at, at+1)
		} else if !h.takeFromOverride(others) && a.lacksHeld == nil {
			a.lacksHeld = h
		}
	}
	return held, others
}

func voids(unpatched *node.Node) func(*namedPatch) bool {
	return func(p *namedPatch) bool { return p.DeletesObject() && p.Mismatch(unpatched) == "" }
}

// takeFromOverride finds the held patch in the keys of an override that precast wrote, which is how diff sees
// rendered output. It replaces that key in patches by what is left of it.
func (h *heldPatch) takeFromOverride(patches []*namedPatch) bool {
	wanted := h.parsed.Operations()
	for i, p := range patches {
		if strings.Contains(p.cause.Name, "[deployment-merge-") && h.doesTheSameAs(p.Patch) {
			patches[i] = settingPatch(p.cause)
			return true
		} else if h.parsed.IsMerge() || !strings.HasSuffix(p.cause.Name, "[deployment]") {
			continue
		}
		operations := p.Operations()
		for start := 0; start+len(wanted) <= len(operations); start++ {
			if slices.EqualFunc(operations[start:start+len(wanted)], wanted, sameOperation) {
				patches[i] = settingPatch(p.cause, slices.Delete(operations, start, start+len(wanted))...)
				return true
			}
		}
	}
	return false
}

// pending returns the applied patches that the template does not hold.
func (p *part) pending() []*namedPatch { return p.applied[p.held:] }

// heldFirst puts a list of patches into the order of p.applied.
func (p *part) heldFirst(patches []*namedPatch) []*namedPatch {
	held := p.applied[:p.held]
	rest := slices.DeleteFunc(slices.Clone(patches), func(n *namedPatch) bool { return slices.Contains(held, n) })
	if len(rest)+len(held) != len(patches) {
		return patches
	}
	return slices.Concat(held, rest)
}

// repeatable returns the part without those held patches that would change the template again. The rest
// can be tried in any order on the template, in place of the clean one that Sveltos starts from.
func (a *instance) repeatable(p *part) *part {
	if p.held == 0 {
		return p
	}
	unpatched, rest := a.unpatched(p), *p
	kept := slices.DeleteFunc(slices.Clone(p.applied[:p.held]), func(n *namedPatch) bool {
		again, err := n.Apply(unpatched, unpatched)
		return err != nil || !node.Equal(asStored(again), asStored(unpatched))
	})
	rest.applied, rest.held = slices.Concat(kept, p.pending()), len(kept)
	return &rest
}

// heldPatchFindings reports the agents whose template holds a patch that they do not get.
func heldPatchFindings(agents []*instance) finding.List {
	type problem struct {
		held     *heldPatch
		override *patchSet
	}
	var problems groups[problem]
	for _, a := range agents {
		globalIsMissing := a.global == nil && a.kind.settings(a.settings).PatchConfigMap != "" // That is reported already.
		if a.lacksHeld != nil && !globalIsMissing {
			problems.add(problem{a.lacksHeld, a.override}, a)
		}
	}
	var findings finding.List
	for p, group := range problems.all() {
		place, why := group[0].whyNotHeld(p.held)
		findings.Add(finding.New(sveltos.TemplateHoldsPatch, place, "%s, but the template in %s already holds %s, and precast cannot take it out of %s",
			why, group[0].release, p.held, describe(group)))
	}
	return findings
}

func (a *instance) whyNotHeld(h *heldPatch) (finding.Place, string) {
	patches := a.patches()
	if i := slices.IndexFunc(patches, voids(a.unpatched(&a.parts[0]))); i >= 0 {
		return patches[i].cause.Place, "this patch deletes the object, which voids all others"
	}
	switch i := slices.IndexFunc(patches, h.hasKeyOf); {
	case slices.ContainsFunc(patches, h.is):
		return finding.At(a.cluster.Object), "the patch's target does not match this cluster's agent"
	case a.override != nil && slices.ContainsFunc(a.global.all(), h.is):
		return finding.At(a.cluster.Object, "metadata", "annotations", a.overrideAnnotation), "this override drops the global patches"
	case i >= 0:
		return patches[i].cause.Place, "this patch has changed"
	}
	return h.place, "this patch is no longer in the agent's patch ConfigMap"
}
