package render

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/validate"
)

// Isolated is a render of the sources that no error affects.
type Isolated struct {
	// Result may be written in spite of its findings, which are those of all inputs.
	*Result
	// Held are the sources that were left out, each with its errors.
	Held map[object.ID]finding.List
}

// Readers returns each object that a render looks for beside its sources, with the sources that depend on it.
func Readers(objects []*object.Object, opts Options) generate.Readers {
	return registry.Readers(readInputs(objects, opts).Inputs)
}

// exactRounds bounds the renders. One finding may stand for many inputs and name only the
// first, so after this many an error holds back every source of its generator.
const exactRounds = 10

// Isolate renders again without the sources that errors affect, until what is left has no error.
func Isolate(objects []*object.Object, opts Options) Isolated {
	opts.AllowEmpty = true
	result, held := Run(objects, opts), map[object.ID]finding.List{}
	findings := result.Findings
	if !findings.Failed() {
		return Isolated{result, held}
	}
	readers := Readers(objects, opts)
	// An input that only held sources read would report that they are missing.
	isLeftOut := func(o *object.Object) bool {
		return held[o.ID] != nil || registry.IsSource(o.ID) && len(readers[o.ID]) > 0 &&
			!slices.ContainsFunc(readers[o.ID], func(source object.ID) bool { return held[source] == nil })
	}
	for round := 0; ; round++ {
		remaining, heldBefore := object.IDs(objects), len(held)
		for _, f := range result.Findings {
			if f.Severity != finding.Error {
				continue
			}
			var sources []object.ID
			if patches.Is(f.Object) && !f.Is(finding.InvalidPatch) {
				sources = affectedByPatch(f, result.Generated)
			} else {
				sources = slices.Clone(affected(f, readers, objects, round < exactRounds))
			}
			sources = slices.DeleteFunc(sources, func(id object.ID) bool { return !remaining[id] })
			for _, id := range sources {
				held[id] = append(held[id], f)
			}
			if round > 0 && len(sources) > 0 {
				findings.Add(f)
			}
		}
		if len(held) == heldBefore {
			result.Findings = findings
			return Isolated{result, held}
		}
		objects = slices.DeleteFunc(slices.Clone(objects), isLeftOut)
		result = Run(objects, opts)
	}
}

// affected returns the sources that an error holds back. Unless exact, an error in a source affects all of its generator's.
func affected(f finding.Finding, readers generate.Readers, objects []*object.Object, exact bool) (sources []object.ID) {
	switch _, isRead := readers[f.Object]; {
	case isRead || f.Object.Is("", "ConfigMap"):
		return readers[f.Object]
	case registry.IsSource(f.Object) && exact:
		return []object.ID{f.Object}
	case f.Missing != object.ID{}:
		return readers[f.Missing]
	}
	definitions := registry.Definitions
	isOwner := func(d generate.Definition) bool {
		return hasKind(d, f.Object) || strings.HasPrefix(f.Field, "spec."+d.Name)
	}
	if i := slices.IndexFunc(definitions, isOwner); i >= 0 {
		definitions = definitions[i : i+1]
	}
	for _, o := range objects {
		if slices.ContainsFunc(definitions, func(d generate.Definition) bool { return d.Generate != nil && hasKind(d, o.ID) }) {
			sources = append(sources, o.ID)
		}
	}
	return sources
}

// affectedByPatch returns the sources of the objects that a Patch fails on or makes invalid, so that one cluster's
// bad label holds back no other. For any other error, such as a strict warning, it returns those of all that the Patch matches.
func affectedByPatch(f finding.Finding, generated []*generate.Object) (sources []object.ID) {
	seen, invalidShapes := map[object.ID]bool{}, map[string]bool{}
	isAffected := func(o *generate.Object, r generate.PatchResult) bool {
		switch {
		case f.Is(finding.PatchFailed, finding.PatchChangedIdentity):
			return r.Err != nil
		case !f.Is(finding.InvalidField):
			return true
		}
		if _, known := invalidShapes[o.Shape]; !known || o.Shape == "" {
			invalidShapes[o.Shape] = validate.Objects([]*generate.Object{o}).Failed()
		}
		return invalidShapes[o.Shape]
	}
	for _, o := range generated {
		for _, r := range o.PatchResults {
			if r.Of.Source.ID == f.Object && !seen[o.Source.ID] && isAffected(o, r) {
				seen[o.Source.ID], sources = true, append(sources, o.Source.ID)
			}
		}
	}
	return sources
}

func hasKind(d generate.Definition, id object.ID) bool {
	return slices.ContainsFunc(d.Kinds, func(k generate.Kind) bool { return k.Has(id) })
}
