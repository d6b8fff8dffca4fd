// Package importer works out, from an export of a live cluster, the pins and settings
// under which precast renders what already runs there.
package importer

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// Result is a finished import. If its findings hold an error, nothing of it may be written.
type Result generate.Imported

// Import returns the pins and settings for the objects of an export, and what they would still change.
func Import(objects []*object.Object) *Result {
	return run(objects, func(live generate.Live, r *generate.Imported) { live.Import(r, render.ForHook) })
}

// Start is Import for a folder that renders as it stands: where an operator can stay in charge, it does.
func Start(objects []*object.Object) *Result {
	return run(objects, func(live generate.Live, r *generate.Imported) {
		if starter, canStart := live.(generate.Starter); canStart {
			starter.Start(r, render.ForHook)
		} else {
			live.Import(r, render.ForHook)
		}
	})
}

func run(objects []*object.Object, add func(generate.Live, *generate.Imported)) *Result {
	all, findings := readExport(objects)
	r := &generate.Imported{Findings: findings}
	for _, live := range all {
		if live.Exists() && !findings.Failed() {
			add(live, r)
		}
	}
	r.Findings = r.Findings.Sorted()
	return (*Result)(r)
}

// FromManifests returns the inputs that describe the manifests from which an operator builds its objects.
func FromManifests(manifests []*object.Object) (inputs []*object.Object, findings finding.List) {
	for _, d := range registry.Definitions {
		if d.Importer != nil && d.Importer.FromManifests != nil {
			made, problems := d.Importer.FromManifests(manifests)
			inputs, findings = append(inputs, made...), append(findings, problems...)
		}
	}
	return inputs, findings.Sorted()
}

// YAML returns the Adoption, the RenderConfig and the further inputs as one stream.
func (r *Result) YAML() []byte {
	return stream(append([]*node.Node{adopt.Adoption(r.Pins), adopt.Config(r.Settings)}, treesOf(r.Inputs)...)...)
}

// readExport returns what runs of each generator, or nil and an error if nothing does.
func readExport(objects []*object.Object) (all []generate.Live, findings finding.List) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return node.Text(o.Node, "metadata", "deletionTimestamp") != "" })
	slices.SortStableFunc(objects, func(a, b *object.Object) int {
		// Of a live object and its manifest, the live one has a UID, and comes first.
		return cmp.Or(object.Compare(a.ID, b.ID), cmp.Compare(node.Text(b.Node, "metadata", "uid"), node.Text(a.Node, "metadata", "uid")))
	})
	objects = slices.CompactFunc(objects, func(a, b *object.Object) bool { return a.ID == b.ID }) // Concatenated exports may overlap.
	var sought []string
	for _, d := range registry.Definitions {
		if d.Importer != nil {
			all, sought = append(all, d.Importer.Read(objects, &findings)), append(sought, d.Importer.LooksFor)
		}
	}
	if !slices.ContainsFunc(all, generate.Live.Exists) {
		return nil, append(findings, finding.New(finding.NothingToImport, finding.Place{}, "the export has no %s", strings.Join(sought, ", and no ")))
	}
	return all, findings
}

// KeepPins is the input filter for what Check compares with an export.
func KeepPins(o *object.Object) *object.Object {
	if registry.IsSettings(o.ID) {
		return o
	}
	return nil
}

// Check compares the Adoptions and the RenderConfig with an export. An error among the findings
// means that they are stale, or, if compared is false, says why there was no comparison.
func Check(exported, pinned []*object.Object) (findings finding.List, compared bool) {
	all, findings := readExport(exported)
	if all == nil {
		return findings, false
	}
	if invalid := invalidPins(pinned); invalid.Failed() {
		return invalid, false
	}
	in := &generate.Inputs{}
	for _, o := range pinned {
		switch o.Kind {
		case schemas.KindRenderConfig:
			typed, _ := decode.Input[schemas.RenderConfig](o)
			in.Config, in.Settings = o, typed.Spec
		case schemas.KindAdoption:
			typed, _ := decode.Input[schemas.Adoption](o)
			in.Adoptions = append(in.Adoptions, generate.Adoption{Object: o, AdoptionSpec: typed.Spec})
		}
	}
	for _, live := range all {
		findings.Add(live.Check(in)...)
	}
	return findings.Sorted(), true
}

// invalidPins validates by rendering. It ignores findings about other inputs, since those were not read.
func invalidPins(pinned []*object.Object) finding.List {
	if len(pinned) == 0 {
		return finding.List{finding.New(finding.NothingToCheck, finding.Place{}, "found no Adoption and no RenderConfig to check")}
	}
	rules := []finding.Rule{finding.InvalidField, finding.UnknownKind, finding.DuplicateObject, finding.MultipleRenderConfigs}
	for _, d := range registry.Definitions {
		if d.Importer != nil {
			rules = append(rules, d.Importer.PinErrors...)
		}
	}
	return slices.DeleteFunc(render.ForHook(pinned).Findings, func(f finding.Finding) bool { return !f.Is(rules...) })
}
