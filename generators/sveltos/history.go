package sveltos

import (
	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/node"
)

// history builds an object again, one cause at a time.
func (a *instance) history(p *part) []generate.Step {
	steps := a.templateHistory(p)
	unpatched := a.unpatched(p)
	if p.companion == nil {
		steps = append(steps, a.clusterHistory(unpatched)...)
	}
	current := unpatched
	for _, applied := range p.applied {
		current = replay(applied, current, unpatched)
		steps = append(steps, generate.Step{Cause: applied.cause, Node: current})
	}
	for i := range steps {
		steps[i].Node = asStored(steps[i].Node)
	}
	return steps
}

func (a *instance) templateHistory(p *part) []generate.Step {
	var steps []generate.Step
	v, final := variant{version: agent.DefaultVersion, namespace: agent.DefaultNamespace, managed: a.managed}, a.variant(a.managed)
	record := func(cause generate.Cause) {
		steps = append(steps, generate.Step{Cause: cause, Node: a.templateOf(p, v)})
	}
	record(generate.Cause{Kind: generate.ByDefault, Name: "of " + a.kind.name})
	v.version = final.version
	record(a.settings.cause("version"))
	v.namespace = final.namespace
	record(a.settings.cause("namespace"))
	v.registry = final.registry
	record(a.settings.cause("registry"))
	v.nats = final.nats
	record(a.settings.cause("agent", "nats"))
	return steps
}

func (a *instance) templateOf(p *part, v variant) *node.Node {
	if p.companion == nil {
		return a.template(v)
	}
	for _, companion := range a.kind.companions(v.namespace) {
		if node.Text(companion, "kind") == p.kind() {
			return companion
		}
	}
	return nil
}

func (a *instance) clusterHistory(unpatched *node.Node) []generate.Step {
	input := func(place finding.Place, n *node.Node) generate.Step {
		return generate.Step{Cause: generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}, Node: n}
	}
	steps := []generate.Step{input(finding.At(a.cluster.Object, "metadata", "name"), a.fill(a.identity().Name(), ""))}
	if a.pin != nil && !a.managed {
		steps = append(steps, input(a.pin.place, a.fill(a.name, "")))
	}
	if a.cluster.provider != "" {
		steps = append(steps, input(a.cluster.identityField("provider"), unpatched))
	}
	return steps
}
