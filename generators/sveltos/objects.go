package sveltos

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// agentMarks also ask Argo CD for server-side apply, without which it cannot share an agent with Sveltos.
var agentMarks = keep.Always.WithSyncOption("ServerSideApply=true")

// objectsOf returns the objects of the agents, which must be grouped by cluster. The agents of one managed cluster share a Namespace.
func objectsOf(agents []*instance) []*generate.Object {
	objects := make([]*generate.Object, 0, len(agents))
	var namespace *generate.Object
	for _, ofAgent := range parallel.Map(agents, (*instance).objects) {
		for _, o := range ofAgent {
			switch {
			case o.Kind != "Namespace":
				objects = append(objects, o)
			case namespace != nil && namespace.Target == o.Target:
				*namespace = sharedNamespace(*namespace, o)
			default:
				namespace, objects = o, append(objects, o)
			}
		}
	}
	return objects
}

func (a *instance) objects() []*generate.Object {
	objects := make([]*generate.Object, len(a.parts))
	for i := range a.parts {
		objects[i] = a.object(&a.parts[i])
	}
	return objects
}

func (a *instance) object(p *part) *generate.Object {
	o := &generate.Object{
		ID:        a.idOf(p),
		Source:    a.cluster.Object,
		Traits:    generate.Traits{Retention: generate.WithCluster},
		Operator:  "Sveltos",
		Predicted: a.settings.Mode == schemas.ModeOverrides,
		Shape:     a.shape(p),
		Build:     func() *node.Node { return a.build(p) },
		History:   func() []generate.Step { return a.history(p) },
		Outcomes:  func() []generate.Outcome { return a.outcomes(p) },
	}
	o.Patching, o.PatchResults = generate.Patched, p.results
	if o.Shape != "" && p.hasOwnPatch() {
		o.Outline = a.outlineOf(p, isChecked)
	}
	if p.isDrafted() {
		o.Mould, o.Values = p.draft.stored(), func() []string { return a.values(a.name) }
	}
	if p.companion == nil {
		o.Marks, o.IdentityLabels = agentMarks, sveltos.IdentityLabels
	}
	if o.Predicted {
		o.Steering = generate.Steering{Override: a.overrideHash, Wave: a.settings.waveOf(a.cluster)}
	} else if p.companion == nil {
		o.Wave = a.settings.waveOf(a.cluster)
	}
	if a.managed {
		o.Target = a.cluster.String()
	}
	return o
}

func (a *instance) idOf(p *part) object.ID {
	if p.companion != nil {
		return object.New(p.companion).ID
	}
	return object.ID{Group: "apps", Kind: "Deployment", Namespace: a.settings.Namespace, Name: a.name}
}

func (a *instance) build(p *part) *node.Node {
	if p.isDrafted() {
		return p.draft.stored().Fill(a.values(a.name))
	}
	// Of the unpatched object a patch asks only which fields it has, and its draft has the same.
	unpatched, current := p.companion, p.companion
	if p.companion == nil {
		first := a.firstDraft(a.cluster.provider)
		unpatched, current = first.Tree, cmp.Or(p.draft, first).Fill(a.values(a.name))
	}
	for _, applied := range p.pending()[p.drafted:] {
		current = replay(applied, current, unpatched)
	}
	return asStored(current)
}

// sharedNamespace merges another agent's labels and annotations into the Namespace that both agents use.
func sharedNamespace(first generate.Object, other *generate.Object) generate.Object {
	shared := first
	shared.Shape, shared.Outline, shared.PatchResults = "", "", slices.Concat(first.PatchResults, other.PatchResults)
	if first.Shape != "" && other.Shape != "" {
		shared.Shape = first.Shape + "\n" + other.Shape
	}
	shared.Build = func() *node.Node { return withMetadataOf(first.Build(), other.Build()) }
	shared.History = func() []generate.Step {
		steps, base := first.History(), first.Build()
		for _, step := range other.History() {
			steps = append(steps, generate.Step{Cause: step.Cause, Node: withMetadataOf(base, step.Node), Wrote: step.Wrote})
		}
		return steps
	}
	shared.Outcomes = func() []generate.Outcome { return append(first.Outcomes(), other.Outcomes()...) }
	return shared
}

func withMetadataOf(n, other *node.Node) *node.Node {
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range node.Fields(node.Get(other, "metadata", field)) {
			n = node.With(n, value, "metadata", field, key)
		}
	}
	return n
}
