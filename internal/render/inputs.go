package render

import (
	"bytes"
	"cmp"
	"slices"

	"precast.dev/precast/internal/decode"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/input"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/schemas"
)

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
		if o.Name == "" && kindOf(o.ID) != nil {
			findings.Add(finding.New(finding.InvalidManifest, finding.At(o, "metadata"), "the %s has no name", o.Kind).
				WithFix("set metadata.name: precast cannot wait for a server to generate one"))
		}
		if o.Annotation(object.SourceAnnotation) != "" {
			findings.Add(finding.New(finding.ReservedAnnotation, finding.At(o, "metadata", "annotations", object.SourceAnnotation),
				"marks what precast generates, and this is an input"))
		}
		if o.Name == "" || isHostFile(o) {
			continue
		}
		if len(distinct) == 0 || distinct[len(distinct)-1].ID != o.ID {
			distinct = append(distinct, o)
			continue
		}
		first := distinct[len(distinct)-1]
		if o.IsLocalConfig() && first.IsLocalConfig() && !isRead(o.ID) || node.Equal(object.Desired(first.Node), object.Desired(o.Node)) {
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
			all, hadList = append(all, slices.DeleteFunc(items, (*object.Object).IsGenerated)...), true
		} else {
			all = append(all, o)
		}
	}
	if hadList {
		slices.SortStableFunc(all, compareInputs)
	}
	return all
}

// isHostFile reports whether an item is a host's own file, or no Kubernetes object at all.
func isHostFile(o *object.Object) bool {
	return o.Kind == "" || o.Group == "kustomize.config.k8s.io" || o.Is("kpt.dev", "Kptfile")
}

// newInputs returns what the generators may see: the objects that are in order, and the settings.
func newInputs(distinct []*object.Object, opts Options, findings *finding.List) *generate.Inputs {
	in := &generate.Inputs{Objects: make([]*object.Object, 0, len(distinct)), GeneratedOnly: opts.GeneratedOnly, ReadFile: opts.ReadFile}
	knowsAny := opts.FunctionConfig != nil
	for _, o := range distinct {
		knowsAny = knowsAny || kindOf(o.ID) != nil
		if problem, found := misfit(o); found {
			findings.Add(problem)
		} else {
			in.Objects = append(in.Objects, o)
		}
	}
	if !knowsAny && !opts.AllowEmpty && !findings.Failed() {
		findings.Add(finding.New(finding.NoInputs, finding.Place{},
			"read %s, but no cluster, RolloutManager or %s kind", finding.Plural(len(distinct), "object"), schemas.Group))
	}
	readConfig(in, opts, findings)
	for _, o := range in.OfKind(schemas.Group, schemas.KindAdoption) {
		adoption, problems := decode.Input[schemas.Adoption](o)
		findings.Add(problems...)
		if !problems.Failed() {
			in.Adoptions = append(in.Adoptions, generate.Adoption{Object: o, AdoptionSpec: adoption.Spec})
		}
	}
	return in
}
