// Package rollouts builds the Argo Rollouts installs that RolloutManagers ask for.
package rollouts

import (
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Generator builds one install for each RolloutManager, and the aggregate roles that all share.
type Generator struct{}

// Generate checks the whole set first: with any error, it builds nothing.
func (Generator) Generate(in *generate.Inputs) generate.Output {
	managers := parallel.Map(slices.Concat(
		in.OfKind(schemas.RolloutsGroup, schemas.KindRolloutManager),
		in.OfKind(schemas.RolloutsGroup, schemas.KindRolloutsManager),
	), readManager)
	confine(managers, in)

	pins, findings := readPins(in, managers)
	findings.Add(checkSettings(in)...)
	findings.Add(checkScopes(managers, in.Settings.Rollouts)...)
	for _, m := range managers {
		findings.Add(recipe{in: in, manager: m}.install().withPatchFixes(m)...)
	}
	if findings.Failed() || len(managers) == 0 {
		return generate.Output{Findings: findings}
	}

	installs := parallel.Map(managers, func(m manager) []*generate.Object {
		return withPatches(in, recipe{in: in, manager: m, pin: pins[m.Namespace]}.generate(installParts))
	})
	for i, m := range managers {
		findings.Add(recipe{in: in, manager: m}.checkPluginRights(installs[i])...)
	}
	if wanted := in.Settings.Rollouts.AggregateRoles; wanted == nil || *wanted {
		installs = append(installs, recipe{in: in, manager: consensus(managers)}.generate(sharedParts))
	}
	return generate.Output{Objects: slices.Concat(installs...), Edits: annotations(managers), Findings: findings}
}

// manager is a RolloutManager, and what is wrong with it on its own.
type manager struct {
	*object.Object
	spec     schemas.RolloutManagerSpec
	findings finding.List
	// scopeKnown is false if spec.namespaceScoped could not be read.
	scopeKnown bool
	// confinement is the ControllerScope of its Deployment, or nil.
	confinement *scope.Scope
}

func readManager(o *object.Object) manager {
	typed, unreadable := decode.Input[schemas.RolloutManager](o)
	m := manager{Object: o, spec: typed.Spec, findings: unreadable}
	m.scopeKnown = !hasErrorAt(unreadable, finding.At(o, "spec", "namespaceScoped"))
	for _, f := range checkManager(m) {
		// A field that could not be decoded is empty. Do not report that as a second error.
		if !hasErrorAt(unreadable, f.Place) {
			m.findings.Add(f)
		}
	}
	return m
}

// consensus returns the first manager, with only the additional metadata that all agree on.
func consensus(managers []manager) manager {
	first := managers[0].spec.AdditionalMetadata
	agreed := schemas.AdditionalMetadata{Labels: maps.Clone(first.Labels), Annotations: maps.Clone(first.Annotations)}
	for _, m := range managers[1:] {
		keepCommon(agreed.Labels, m.spec.AdditionalMetadata.Labels)
		keepCommon(agreed.Annotations, m.spec.AdditionalMetadata.Annotations)
	}
	return manager{Object: managers[0].Object, spec: schemas.RolloutManagerSpec{AdditionalMetadata: agreed}}
}

func keepCommon(kept, other map[string]string) {
	maps.DeleteFunc(kept, func(key, value string) bool {
		otherValue, present := other[key]
		return !present || otherValue != value
	})
}
