package render

import (
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// Isolated is a render of the sources that no error touches.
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

// Isolate renders again without the sources that errors touch, until what is left has no error.
func Isolate(objects []*object.Object, opts Options) Isolated {
	opts.AllowEmpty = true
	isolated := Isolated{Result: Run(objects, opts), Held: map[object.ID]finding.List{}}
	findings := isolated.Findings
	if !findings.Failed() {
		return isolated
	}
	readers := Readers(objects, opts)
	for round := 0; ; round++ {
		held, causes := blame{readers: readers, objects: objects, broadly: round >= exactRounds}.hold(isolated.Findings)
		if len(held) == 0 {
			break
		}
		if round > 0 {
			findings.Add(causes...)
		}
		maps.Copy(isolated.Held, held)
		// An input that only serves held sources would report that they are missing.
		servesOnlyHeld := func(id object.ID) bool {
			return registry.IsSource(id) && len(readers[id]) > 0 && !slices.ContainsFunc(readers[id], func(source object.ID) bool { return isolated.Held[source] == nil })
		}
		objects = slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return held[o.ID] != nil || servesOnlyHeld(o.ID) })
		isolated.Result = Run(objects, opts)
	}
	isolated.Findings = findings
	return isolated
}

// blame works out which of the remaining sources an error touches.
type blame struct {
	readers generate.Readers
	objects []*object.Object
	// broadly gives up on telling one source of a generator from the others.
	broadly bool
}

// hold returns the sources that the errors touch, and the errors that touch any.
func (b blame) hold(findings finding.List) (map[object.ID]finding.List, finding.List) {
	held, remaining := map[object.ID]finding.List{}, map[object.ID]bool{}
	for _, o := range b.objects {
		remaining[o.ID] = true
	}
	var causes finding.List
	for _, f := range findings {
		if f.Severity != finding.Error {
			continue
		}
		touchesAny := false
		for _, id := range b.touched(f) {
			if remaining[id] {
				held[id], touchesAny = append(held[id], f), true
			}
		}
		if touchesAny {
			causes.Add(f)
		}
	}
	return held, causes
}

func (b blame) touched(f finding.Finding) []object.ID {
	readers, isRead := b.readers[f.Object]
	switch {
	case isRead || f.Object.Is("", "ConfigMap"):
		return readers
	case registry.IsSource(f.Object) && !b.broadly:
		return []object.ID{f.Object}
	case f.Missing != object.ID{}:
		return b.readers[f.Missing]
	}
	for _, d := range registry.Definitions {
		if hasKind(d, f.Object) || strings.HasPrefix(f.Field, "spec."+d.Name) {
			return b.sourcesOf(d)
		}
	}
	return b.sourcesOf(registry.Definitions...)
}

func (b blame) sourcesOf(definitions ...generate.Definition) []object.ID {
	var ids []object.ID
	for _, o := range b.objects {
		if slices.ContainsFunc(definitions, func(d generate.Definition) bool { return d.Generate != nil && hasKind(d, o.ID) }) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

func hasKind(d generate.Definition, id object.ID) bool {
	return slices.ContainsFunc(d.Kinds, func(k generate.Kind) bool { return k.Has(id) })
}
