package render

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/undo"
	"precast.dev/precast/schemas"
)

// inputs is what the pipeline makes of the objects that it is given, before anything is generated.
type inputs struct {
	*generate.Inputs
	selection
	// all has every object that was not generated, and distinct each named one once.
	all, distinct []*object.Object
	// findings include readFindings, which are the relevant ones of Options.
	findings, readFindings finding.List
}

func readInputs(objects []*object.Object, opts Options) inputs {
	read := inputs{Inputs: &generate.Inputs{
		GeneratedOnly: opts.GeneratedOnly, Live: opts.Live, NameSuffix: opts.NameSuffix, WarningsHidden: opts.WarningsHidden, ReadFile: opts.ReadFile,
		Judging: opts.Judging,
	}}
	var ofObjects finding.List
	read.all = restore(objects, &ofObjects)
	readConfig(read.Inputs, unwrapped(read.all), opts, &read.findings)
	read.selection = newSelection(read.Inputs, opts, &read.findings)
	read.Shard = read.shard

	read.all = newPreparer(read.Inputs, read.all, opts, &read.findings).prepareAll(read.all, &ofObjects)
	slices.SortFunc(read.all, compareInputs)
	read.distinct = distinctInputs(read.all, &ofObjects)
	read.takeObjects(opts)

	read.readFindings = read.relevant(opts.ReadFindings)
	read.findings.Add(read.readFindings...)
	read.findings.Add(read.relevant(ofObjects)...)
	read.findings.Add(read.checkNotEmpty(opts)...)
	return read
}

// restore drops what an earlier pass generated, and undoes its edits.
func restore(objects []*object.Object, findings *finding.List) []*object.Object {
	return mapObjects(objects, findings, func(o *object.Object, findings *finding.List) *object.Object {
		if registry.IsGenerated(o) {
			return nil
		}
		damaged := func(annotation string, err error) {
			findings.Add(finding.New(finding.InvalidOriginal, finding.At(o, "metadata", "annotations", annotation), "cannot be read: %v", err))
		}
		unprotected, err := keep.Unprotect(o.Node)
		if err != nil {
			damaged(keep.ProtectedAnnotation, err)
		}
		unedited, err := undo.Restore(o.WithNode(unprotected))
		if err != nil {
			damaged(object.OriginalAnnotation, err)
		}
		return unedited
	})
}

// mapObjects changes each object on all cores, and drops those for which change returns nil. The findings keep the objects' order.
func mapObjects(objects []*object.Object, findings *finding.List, change func(*object.Object, *finding.List) *object.Object) []*object.Object {
	type changed struct {
		object   *object.Object
		findings finding.List
	}
	kept := make([]*object.Object, 0, len(objects))
	for _, c := range parallel.Map(objects, func(o *object.Object) (c changed) {
		c.object = change(o, &c.findings)
		return c
	}) {
		if findings.Add(c.findings...); c.object != nil {
			kept = append(kept, c.object)
		}
	}
	return kept
}

// compareInputs orders even copies of one object, and objects without a name, by what they hold.
func compareInputs(a, b *object.Object) int {
	if order := object.Compare(a.ID, b.ID); order != 0 {
		return order
	}
	return cmp.Or(bytes.Compare(node.JSON(a.Node), node.JSON(b.Node)), cmp.Compare(a.File, b.File), cmp.Compare(a.Node.Line, b.Node.Line))
}

// distinctInputs returns the named objects, each once. Two that differ are an error, since either may be meant.
func distinctInputs(sorted []*object.Object, findings *finding.List) []*object.Object {
	var distinct []*object.Object
	for _, o := range unwrapped(sorted) {
		if o.Name == "" && registry.KindOf(o.ID) != nil {
			findings.Add(finding.New(finding.InvalidManifest, finding.At(o, "metadata"), "the %s has no name", o.Kind).
				WithFix("set metadata.name: precast cannot wait for a server to generate one"))
		}
		if o.Annotation(object.SourceAnnotation) != "" {
			findings.Add(finding.New(finding.ReservedAnnotation, finding.At(o, "metadata", "annotations", object.SourceAnnotation),
				"marks what precast generates, and this is an input"))
		}
		if o.Name == "" || o.IsHostFile() {
			continue
		}
		if len(distinct) == 0 || distinct[len(distinct)-1].ID != o.ID {
			distinct = append(distinct, o)
			continue
		}
		first := distinct[len(distinct)-1]
		if node.Equal(object.Desired(first.Node), object.Desired(o.Node)) {
			continue
		}
		findings.Add(finding.New(finding.DuplicateObject, finding.At(o), "differs from the object of the same name in %s",
			cmp.Or(finding.At(first).Position(), "the same input")))
	}
	return distinct
}

// unwrapped looks inside the Lists that a host hands on whole.
func unwrapped(sorted []*object.Object) []*object.Object {
	all := make([]*object.Object, 0, len(sorted))
	hadList := false
	for _, o := range sorted {
		if items, isList := input.Unwrap(o); isList {
			all, hadList = append(all, slices.DeleteFunc(items, registry.IsGenerated)...), true
		} else {
			all = append(all, o)
		}
	}
	if hadList {
		slices.SortStableFunc(all, compareInputs)
	}
	return all
}

// takeObjects gives the generators the inputs that are in order.
func (read *inputs) takeObjects(opts Options) {
	// The reader keeps an object whose metadata it refused, in case that object does not matter.
	refused := map[object.ID]bool{}
	for _, f := range opts.ReadFindings {
		refused[f.Object] = refused[f.Object] || f.Severity == finding.Error
	}
	known := registry.Kinds()
	read.Objects = make([]*object.Object, 0, len(read.distinct))
	for _, o := range read.distinct {
		if refused[o.ID] && registry.KindOf(o.ID) != nil {
			continue
		}
		if problem, found := checkInputKind(o, known); found {
			read.findings.Add(problem)
		} else {
			read.Objects = append(read.Objects, o)
		}
	}
	var invalid finding.List
	read.Patches, invalid = patches.Read(read.Objects)
	read.findings.Add(invalid...)
	for _, o := range read.OfKind(schemas.Group, schemas.KindAdoption) {
		adoption, problems := decode.Input[schemas.Adoption](o)
		read.findings.Add(problems...)
		if !problems.Failed() {
			read.Adoptions = append(read.Adoptions, generate.Adoption{Object: o, AdoptionSpec: adoption.Spec})
		}
	}
}

// checkNotEmpty reports inputs from which nothing can be generated. That is more often a wrong path than an empty fleet.
func (read *inputs) checkNotEmpty(opts Options) finding.List {
	isSettings := func(o *object.Object) bool { return registry.IsSettings(o.ID) }
	isSource := func(o *object.Object) bool { return registry.IsSource(o.ID) }
	var served []string
	for _, k := range registry.ServedKinds() {
		served = append(served, k.Name)
	}
	switch {
	case opts.AllowEmpty || opts.Judging || read.findings.Failed() || slices.ContainsFunc(read.distinct, isSource):
		return nil
	case opts.FunctionConfig != nil || slices.ContainsFunc(read.distinct, isSettings):
		return finding.List{finding.New(finding.OnlySettings, finding.At(read.Config), "there are settings, but no %s or other input", strings.Join(served, ", "))}
	}
	return finding.List{finding.New(finding.NoInputs, finding.Place{},
		"read %s, but no %s or %s kind", finding.Plural(len(read.distinct), "object"), strings.Join(served, ", "), schemas.Group)}
}
