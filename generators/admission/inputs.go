package admission

import (
	"slices"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// editedInputs returns the inputs that are applied with precast's edits, such as a Deployment with the proxy.
func editedInputs(in *generate.Inputs, edits []generate.Edit) []*generate.Object {
	byObject := generate.GroupEdits(edits)
	var edited []*generate.Object
	for _, input := range in.Objects {
		if byObject[input.ID] == nil || !input.IsApplied() || in.GeneratedOnly {
			continue
		}
		edited = append(edited, &generate.Object{ID: input.ID, Source: input, Build: func() *node.Node {
			return object.Desired(byObject.Apply(input).Node)
		}})
	}
	return edited
}

// unseenInputs notes the inputs of a kind that a plugin is for, and that a render does not review.
func (p *policy) unseenInputs(edited []*generate.Object) finding.List {
	if p.in.Live {
		return nil // They are in the cluster already, and no file holds them.
	}
	seen := object.IDs(slices.DeleteFunc(slices.Clone(edited), func(o *generate.Object) bool { return !p.isSentToWebhook(o) }))
	var reaches []chain.EntryReach
	for _, entry := range p.spec.Plugins {
		reaches = append(reaches, chain.Reach(entry))
	}
	var unseen []string
	for _, o := range p.in.Objects {
		isExempt := p.spec.Webhook != nil && p.exempts(namespaceOf(&generate.Object{ID: o.ID}))
		if o.IsManifest() && !seen[o.ID] && !isExempt && slices.ContainsFunc(reaches, func(reach chain.EntryReach) bool {
			return reach.Kinds(o.Kind) || templatePath(o.ID) != nil && reach.Kinds("Pod")
		}) {
			unseen = append(unseen, o.String())
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	return finding.List{finding.New(chain.AdmissionInputsNotJudged, finding.At(p.source),
		"a render judges what is generated, so this policy did not see %s: %s", finding.Plural(len(unseen), "input"), finding.Enumerate(unseen))}
}
