// Package render is the pipeline: inputs in, the objects of every target and all findings out.
// It reads and writes nothing, and every host goes through it.
package render

import (
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/validate"
)

// Options are what a host adds to the inputs.
type Options struct {
	// FunctionConfig is a RenderConfig, or a ConfigMap of Settings.
	FunctionConfig *object.Object
	// Settings override the RenderConfig's, by dotted paths below spec.
	Settings map[string]string
	// Strict, Target and Shard override the settings of those names, where they are set.
	Strict        bool
	Target, Shard string
	// Namespace overrides the setting inputs.namespace, and DestinationNamespace is the host's default for it.
	Namespace, DestinationNamespace string
	// Hosted says that kustomize, kpt or Argo CD calls precast, so that a fix may name no flag.
	Hosted bool
	// HostPrunes says that the host deletes whatever leaves the output, so clusters get keep marks by default.
	HostPrunes bool
	// Live says that the inputs were read from the cluster, and that the caller writes the
	// overrides' annotations to the clusters itself. Every cluster then counts as external.
	Live bool
	// NameSuffix keeps generated names apart from those of another render of the same settings.
	NameSuffix string
	// GeneratedOnly leaves the inputs out of the manifests.
	GeneratedOnly bool
	// AllowEmpty accepts inputs among which precast knows none.
	AllowEmpty bool
	// AllTargets says that the caller writes every target, so none needs pointing out.
	AllTargets bool
	// Judging leaves the verdicts of policies to Result.Judge.
	Judging bool
	// WarningsHidden says that the host shows no warnings, so those that would mean an outage are errors.
	WarningsHidden bool
	// MostObjects is how many objects an Argo CD Application can hold, or 0 under another host.
	MostObjects int
	// ReadFindings are what reading the inputs found.
	ReadFindings finding.List
	// ReadFile reads the WebAssembly modules that policies name. A function has none.
	ReadFile generate.FileReader
}

// Result is a finished render. If its findings hold an error, nothing of it may be written.
type Result struct {
	// Inputs are all that came in and was not generated, in order, with this pass's edits.
	Inputs []*object.Object
	// Generated are the objects of every target and shard, in order.
	Generated []*generate.Object
	Findings  finding.List
	// Edits and Patches are the generators' own, kept to explain the result.
	Edits   []generate.Edit
	Patches []func() []generate.Patch
	selection
	protection
	generatedOnly, hostPrunes bool
	// reworked replaces the manifests once kustomize has changed them.
	reworked reworked
	// judging is nil without Options.Judging.
	judging *judging
}

// Run renders the inputs.
func Run(objects []*object.Object, opts Options) *Result {
	read := readInputs(objects, opts)
	in, distinct, findings := read.Inputs, read.distinct, read.findings
	result := &Result{Inputs: read.all, selection: read.selection, generatedOnly: opts.GeneratedOnly, hostPrunes: opts.HostPrunes}
	result.judging = newJudging(in, objects, opts)
	if protectsClusters(in, opts, &findings) {
		result.protection = newProtection(distinct)
	}

	out := generateAll(in)
	slices.SortFunc(out.Objects, compareGenerated)
	result.Generated, result.Edits, result.Patches = out.Objects, out.Edits, out.Patches
	for _, o := range result.Generated {
		// A cluster that outlives its Application must not be left naming an override that is gone.
		if result.protecting && o.NamedBy != (object.ID{}) {
			o.Marks = keep.WithoutApplication
		}
	}
	result.Inputs = result.edited(out.Edits, &findings)

	findings.Add(out.Findings...)
	findings.Add(validate.Objects(result.Generated)...)
	findings.Add(result.collisions(distinct)...)
	if !findings.Failed() {
		findings.Add(result.targetFindings(distinct, opts)...)
		findings.Add(result.checkSize(opts.MostObjects)...)
	}
	opts.ReadFindings = read.readFindings
	if result.Findings = applySeverities(withVariableFixes(findings), in, opts); opts.Hosted {
		withHostedFixes(result.Findings)
	}
	return result
}

func generateAll(in *generate.Inputs) generate.Output {
	var out generate.Output
	for _, d := range registry.Definitions {
		if d.Generate != nil {
			out.Add(d.Generate(in))
		}
	}
	out.Objects = patches.Objects(in, out.Objects)
	for _, d := range registry.Definitions {
		if d.Transform != nil {
			out = d.Transform(in, out)
			out.Objects = patches.Objects(in, out.Objects)
		}
	}
	patches.Report(in, &out)
	return out
}

func compareGenerated(a, b *generate.Object) int {
	if order := object.Compare(a.ID, b.ID); order != 0 {
		return order
	}
	return object.Compare(a.Source.ID, b.Source.ID)
}

// DropGenerated is the input filter for hosts that have no use for an earlier pass's objects.
func DropGenerated(o *object.Object) *object.Object {
	if registry.IsGenerated(o) {
		return nil
	}
	return o
}

// edited returns the inputs with the edits.
func (r *Result) edited(edits []generate.Edit, findings *finding.List) []*object.Object {
	byObject := generate.GroupEdits(edits)
	for _, o := range r.Inputs {
		items, _ := input.Unwrap(o)
		for _, item := range items {
			if byObject[item.ID] != nil || r.protects(item) {
				findings.Add(editInsideList(item))
			}
		}
	}
	return parallel.Map(r.Inputs, byObject.Apply)
}

func editInsideList(item *object.Object) finding.Finding {
	return finding.New(finding.InvalidManifest, finding.At(item), "needs an edit, but the host passed it inside a List").
		WithFix("make it a document of its own")
}

// ForHook is the generate.RenderFunc that the hooks of a definition are given.
func ForHook(inputs []*object.Object) generate.Output {
	result := Run(inputs, Options{AllTargets: true})
	return generate.Output{Objects: result.Generated, Findings: result.Findings}
}
