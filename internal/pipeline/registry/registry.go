// Package registry lists the generators. It is the only package of the pipeline that imports one.
package registry

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/generators/admission"
	"precast.dev/precast/generators/rollouts"
	"precast.dev/precast/generators/rpp"
	"precast.dev/precast/generators/scope"
	"precast.dev/precast/generators/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definitions has a line for each generator. Transformers run in this order, so admission, which judges everything, is last.
var Definitions = []generate.Definition{
	sveltos.Generator{}.Definition(),
	rollouts.Generator{}.Definition(),
	rpp.Generator{}.Definition(),
	scope.Transformer{}.Definition(),
	admission.Transformer{}.Definition(),
}

// settingsKinds are read by the pipeline itself, and nothing is generated from them alone.
var settingsKinds = []generate.Kind{
	generate.OwnKind[schemas.RenderConfig]().AsCommon(),
	generate.OwnKind[schemas.Adoption]().AsCommon(),
	generate.OwnKind[schemas.Patch]().AsCommon(),
}

// Kinds returns every kind that precast reads, each once.
func Kinds() []generate.Kind {
	all := slices.Clone(settingsKinds)
	for _, d := range Definitions {
		for _, k := range d.Kinds {
			if !slices.ContainsFunc(all, func(other generate.Kind) bool { return other.Group == k.Group && other.Name == k.Name }) {
				all = append(all, k)
			}
		}
	}
	return all
}

// ServedKinds returns those of Kinds that a cluster can serve.
func ServedKinds() []generate.Kind {
	return slices.DeleteFunc(Kinds(), func(k generate.Kind) bool { return k.Local })
}

// IsServed reports whether an input is of one of the ServedKinds.
func IsServed(id object.ID) bool { return KindOf(id) != nil && !KindOf(id).Local }

// IsDelegated reports whether the settings leave the objects of an input to an operator.
func IsDelegated(id object.ID, spec schemas.RenderConfigSpec) bool {
	return slices.ContainsFunc(Definitions, func(d generate.Definition) bool {
		return d.Delegates != nil && find(d.Kinds, id) != nil && d.Delegates(spec)
	})
}

// Parameters returns those of all generators.
func Parameters() (all []generate.Parameter) {
	for _, d := range Definitions {
		all = append(all, d.Parameters...)
	}
	return all
}

// GroupKinds returns the names of Kinds.
func GroupKinds() []schema.GroupKind {
	var names []schema.GroupKind
	for _, k := range Kinds() {
		names = append(names, schema.GroupKind{Group: k.Group, Kind: k.Name})
	}
	return names
}

// KindOf returns the kind of an input, or nil if precast does not read that kind.
func KindOf(id object.ID) *generate.Kind {
	for i := range Definitions {
		if k := find(Definitions[i].Kinds, id); k != nil {
			return k
		}
	}
	return find(settingsKinds, id)
}

func find(kinds []generate.Kind, id object.ID) *generate.Kind {
	for i := range kinds {
		if id.Is(kinds[i].Group, kinds[i].Name) {
			return &kinds[i]
		}
	}
	return nil
}

// IsSource reports whether a generator makes objects from inputs of this kind.
func IsSource(id object.ID) bool { return KindOf(id) != nil && !IsSettings(id) && !IsConsulted(id) }

// IsConsulted reports whether an input steers a generator without being a source.
func IsConsulted(id object.ID) bool {
	return slices.ContainsFunc(Definitions, func(d generate.Definition) bool { return d.Consults != nil && d.Consults(id) })
}

// IsAlwaysKept reports whether a generator wants keep marks on an input.
func IsAlwaysKept(id object.ID) bool {
	for i := range Definitions {
		if keeps := Definitions[i].Keeps; keeps != nil && keeps(id) {
			return true
		}
	}
	return false
}

// IsSettings reports whether an input only configures what is generated from others, as a RenderConfig does.
func IsSettings(id object.ID) bool { return find(settingsKinds, id) != nil }

// IsLocalKind reports whether objects of this kind are never written, without being marked local-config.
// A Node is only ever an export of one.
func IsLocalKind(id object.ID) bool {
	k := KindOf(id)
	return id.Group == schemas.Group || id.Is("", "Node") || k != nil && k.Local
}

// IsGenerated reports whether an earlier pass of precast made the object. Such an object
// is dropped and generated again, so an input that merely carries the annotation does not count.
func IsGenerated(o *object.Object) bool {
	return o.HasSource() && o.Group != schemas.Group && KindOf(o.ID) == nil
}

// Readers returns the objects that any generator looks for beside its own kinds.
func Readers(in *generate.Inputs) generate.Readers {
	all := generate.Readers{}
	for _, d := range Definitions {
		if d.Reads == nil {
			continue
		}
		for id, sources := range d.Reads(in) {
			all[id] = append(all[id], sources...)
		}
	}
	return all
}

// Catalogue returns every finding code, sorted.
func Catalogue() finding.Catalogue {
	all := slices.Clone(finding.Core)
	for _, d := range Definitions {
		all = append(all, d.Rules...)
	}
	return all.Sorted()
}

// Operators yields the operator of each definition that has one.
func Operators(yield func(*generate.Operator) bool) {
	for i := range Definitions {
		if op := Definitions[i].Operator; op != nil && !yield(op) {
			return
		}
	}
}
