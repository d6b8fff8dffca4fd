package render

import (
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/pipeline/undo"
)

// Manifests returns what is to be applied to the target that was asked for.
func (r *Result) Manifests() []object.Manifest {
	if r.reworked != nil {
		return r.reworked[r.Target]
	}
	return r.stream(r.Target, r.generatedFor(r.Target))
}

// Generation returns the generated objects of the target that was asked for, and their seal.
func (r *Result) Generation() []object.Manifest { return r.sealed(r.generatedFor(r.Target)) }

func (r *Result) generatedFor(target string) []*generate.Object {
	return slices.DeleteFunc(slices.Clone(r.Generated), func(o *generate.Object) bool { return o.Target != target || !r.writes(o) })
}

// stream puts a target's inputs before its generated objects and their seal. A generated object that an input
// names goes among the inputs, after their Namespaces, so that no applier leaves the reference dangling meanwhile.
func (r *Result) stream(target string, generated []*generate.Object) []object.Manifest {
	applied := r.appliedInputs(target)
	if len(applied) == 0 || !slices.ContainsFunc(generated, isNamed) {
		return slices.Concat(applied, r.sealed(generated))
	}
	var named, rest []object.Manifest
	for i, m := range r.sealed(generated) {
		if i < len(generated) && isNamed(generated[i]) {
			named = append(named, m)
		} else {
			rest = append(rest, m)
		}
	}
	at := 0
	for at < len(applied) && applied[at].Stage() <= named[0].Stage() {
		at++
	}
	return slices.Concat(applied[:at], named, applied[at:], rest)
}

func isNamed(o *generate.Object) bool { return o.NamedBy != (object.ID{}) }

// ByTarget returns what is to be applied to each target, or to the managed cluster that was asked for.
func (r *Result) ByTarget() map[string][]object.Manifest {
	if r.reworked != nil {
		return r.reworked
	}
	generated := map[string][]*generate.Object{r.Target: nil}
	for _, o := range r.Generated {
		if r.writes(o) && (r.Target == "" || r.Target == o.Target) {
			generated[o.Target] = append(generated[o.Target], o)
		}
	}
	all := make(map[string][]object.Manifest, len(generated))
	for target, objects := range generated {
		all[target] = r.stream(target, objects)
	}
	return all
}

func (r *Result) sealed(generated []*generate.Object) []object.Manifest {
	manifests := parallel.Map(generated, (*generate.Object).Marked)
	if r.set != nil {
		ids := make([]object.ID, len(generated))
		for i, o := range generated {
			ids[i] = o.ID
		}
		manifests = append(manifests, generate.New(r.config, seal.New(r.set.Set, r.set.Namespace, r.shard, ids).ConfigMap()).Marked())
	}
	return manifests
}

func (r *Result) appliedInputs(target string) []object.Manifest {
	if target != "" || r.generatedOnly {
		return nil
	}
	manifests := make([]object.Manifest, 0, len(r.Inputs))
	for _, o := range r.Inputs {
		isCopy := o.Name != "" && len(manifests) > 0 && manifests[len(manifests)-1].ID == o.ID
		if !isLocal(o) && !isCopy && r.shard.Holds(o.ID) {
			manifests = append(manifests, object.Manifest{ID: o.ID, Build: func() *node.Node { return object.Desired(r.protected(o).Node) }})
		}
	}
	return manifests
}

func isLocal(o *object.Object) bool {
	return !o.IsApplied() || registry.IsLocalKind(o.ID) || o.IsHostFile()
}

var localConfigPath = node.Path{"metadata", "annotations", object.LocalConfigAnnotation}

// HandBack returns an input as a function gives it back to its host, marked
// local-config unless it is to be applied to the target that was asked for.
func (r *Result) HandBack(o *object.Object) *object.Object {
	switch {
	case o.IsLocalConfig() || o.IsHostFile():
		return o
	case registry.IsLocalKind(o.ID):
		return o.WithNode(node.With(o.Node, node.String("true"), localConfigPath...))
	case o.External || r.Target != "" || !r.shard.Holds(o.ID):
		return undo.Set(o, localConfigPath, node.String("true"))
	}
	return r.protected(o)
}
