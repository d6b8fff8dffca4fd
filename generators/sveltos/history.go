package sveltos

import (
	"maps"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// templateID identifies one of a component's templates, as a cache key.
type templateID struct {
	kind, template string
}

// history rebuilds an object step by step, and records the default, setting, input or patch behind each step.
func (a *instance) history(p *part) []generate.Step {
	steps := slices.Clone(a.templateHistories.Get(templateID{p.kind(), a.key}, func() []generate.Step { return a.templateHistory(p) }))
	unpatched := a.unpatched(p)
	if p.companion == nil {
		steps = append(steps, a.clusterHistory(steps[len(steps)-1].Node, unpatched)...)
	}
	current := unpatched
	for _, applied := range p.pending() {
		before := current
		current = replay(applied, before, unpatched)
		steps = append(steps, generate.Step{Cause: applied.cause, Node: current, Wrote: written(applied, before, current)})
	}
	for i := range steps {
		steps[i].Node = asStored(steps[i].Node)
	}
	return steps
}

func (a *instance) templateHistory(p *part) []generate.Step {
	var steps []generate.Step
	v, final := variant{version: sveltos.DefaultVersion, digest: a.builtIn(sveltos.DefaultVersion).Digest, namespace: sveltos.DefaultNamespace}, a.variant()
	record := func(cause generate.Cause) {
		steps = append(steps, generate.Step{Cause: cause, Node: a.templateOf(p, v)})
	}
	record(a.templateCause(p))
	v.version, v.digest = final.version, a.builtIn(final.version).Digest
	record(a.settings.cause("version"))
	if a.settings.in.Settings.Sveltos.Version != "" {
		// A version that is set to the default changes nothing, but still counts as the source of the fields that depend on it.
		last, other := &steps[len(steps)-1], v
		other.version, other.digest = v.version+"-other", ""
		last.Wrote = differing(last.Node, a.templateOf(p, other))
	}
	if a.given.Digest != "" {
		v.digest = ""
		tagged := a.templateOf(p, v)
		v.digest = final.digest
		record(inputCause(finding.At(a.settings.release.source, "spec", a.setting, "digest")))
		steps[len(steps)-1].Wrote = differing(steps[len(steps)-1].Node, tagged)
	}
	v.namespace = final.namespace
	record(a.settings.cause("namespace"))
	v.registry = final.registry
	record(a.settings.cause("registry"))
	v.nats = final.nats
	record(a.settings.cause("agent", "nats"))
	return steps
}

func (a *instance) templateCause(p *part) generate.Cause {
	switch {
	case a.release != nil && p.companion == nil:
		return inputCause(a.place("deployment"))
	case a.givenCompanions != nil:
		return inputCause(a.place("companions"))
	}
	return generate.Cause{Kind: generate.ByDefault, Name: "of " + a.kind.name}
}

func inputCause(place finding.Place) generate.Cause {
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

func (a *instance) templateOf(p *part, v variant) *node.Node {
	if p.companion == nil {
		return a.withSettings(v)
	}
	for _, companion := range a.companionsIn(v.namespace, a.kind) {
		if node.Text(companion, "kind") == p.kind() {
			return companion
		}
	}
	return nil
}

func (a *instance) clusterHistory(template, unpatched *node.Node) []generate.Step {
	input := func(place finding.Place, n *node.Node) generate.Step {
		return generate.Step{Cause: inputCause(place), Node: n}
	}
	withKind := a.copyDiscoveryLabel(template, unpatched, sveltos.LabelClusterType, sveltos.TypeArg)
	withNamespace := a.copyDiscoveryLabel(withKind, unpatched, sveltos.LabelClusterNamespace, sveltos.NamespaceArg)
	steps := []generate.Step{
		input(finding.At(a.cluster.Object, "kind"), withKind),
		input(finding.At(a.cluster.Object, "metadata", "namespace"), withNamespace),
	}
	if a.argument(sveltos.WatchNamespacesArg) != "" {
		place := finding.At(a.cluster.Object, "metadata", "annotations", sveltos.WatchNamespacesAnnotation)
		steps = append(steps, input(place, a.withArgument(withNamespace, sveltos.WatchNamespacesArg)))
	}
	steps = append(steps, input(finding.At(a.cluster.Object, "metadata", "name"), a.fill(a.identity().Name(), "")))
	if a.pin != nil && !a.managed {
		steps = append(steps, input(a.pin.place, a.fill(a.name, "")))
	}
	if a.cluster.provider != "" {
		steps = append(steps, input(a.cluster.identityField("provider"), unpatched))
	}
	return steps
}

// copyDiscoveryLabel copies one discovery label from filled to n, and sets the container argument that carries the same value.
func (a *instance) copyDiscoveryLabel(n, filled *node.Node, label, flag string) *node.Node {
	for _, labels := range []node.Path{{"metadata", "labels"}, podLabelsPath} {
		if value := node.Get(filled, labels.Child(label)...); value != nil {
			n = node.With(n, value, labels.Child(label)...)
		}
	}
	return a.withArgument(n, flag)
}

func (a *instance) withArgument(n *node.Node, flag string) *node.Node {
	return node.Rewrite(n, func(arg *node.Node) *node.Node {
		if arg.Value == flag {
			return node.String(flag + a.argument(flag))
		}
		return arg
	}, a.containerPath.Child("args", node.Each)...)
}

// overrideHistory rebuilds the agent's override ConfigMap, with one step for each patch.
func (a *instance) overrideHistory(configMap *node.Node) []generate.Step {
	steps := []generate.Step{{Cause: a.settings.cause("mode"), Node: node.Without(configMap, "data")}}
	done := map[string]string{}
	for _, p := range a.parts {
		var data map[string]string
		record := func(cause generate.Cause, applied []*namedPatch) {
			data = a.keysFor(&part{companion: p.companion, applied: applied, held: min(p.held, len(applied))})
			maps.Copy(data, done)
			if len(data) > 0 {
				steps = append(steps, generate.Step{Cause: cause, Node: node.With(configMap, node.StringMap(data), "data")})
			}
		}
		if p.companion == nil && a.cluster.provider != "" {
			record(inputCause(a.cluster.identityField("provider")), nil)
		}
		for i, applied := range p.applied {
			record(applied.cause, p.applied[:i+1])
		}
		maps.Copy(done, data)
	}
	return steps
}
