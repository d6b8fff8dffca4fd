// Package load is the one way from files to a render, so that every command and host sees the same inputs.
package load

import (
	"slices"
	"sync"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/kustomize"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// Options say how files are read, and then rendered.
type Options struct {
	render.Options
	// MaxBytes limits all inputs together; 0 means the reader's default.
	MaxBytes int64
	// Exclude holds gitignore patterns, in addition to the setting inputs.exclude.
	Exclude []string
	// Kustomize overrides the setting inputs.kustomize, where it is set.
	Kustomize schemas.When
}

// Render reads the files, folders and streams of a source, and renders them.
func Render(source input.Source, opts Options) *render.Result {
	keep := render.DropGenerated
	if opts.Judging { // An audit is also of what precast once generated.
		keep = func(o *object.Object) *object.Object { return o }
	}
	return Read(source, opts, input.Options{Keep: keep}).Render(opts.Options)
}

// Inputs is what a source holds, for a caller that looks at it before it is rendered.
type Inputs struct {
	// Objects are all but those of a kustomization that lists precast.
	Objects  []*object.Object
	Findings finding.List

	source input.Source
	plan   plan
}

// Read reads a source. Of the reader's options, it takes Keep and Rendered.
func Read(source input.Source, opts Options, reader input.Options) *Inputs {
	var lock sync.Mutex
	var generated []object.ID // What an earlier pass generated is noted before the filter drops it.
	keep := reader.Keep
	reader.Keep = func(o *object.Object) *object.Object {
		if registry.IsGenerated(o) {
			lock.Lock()
			generated = append(generated, o.ID)
			lock.Unlock()
		}
		return keep(o)
	}
	reader.MaxBytes, reader.Exclude, reader.Kinds = opts.MaxBytes, opts.Exclude, registry.GroupKinds()
	listing := source.List(reader)
	in := &Inputs{source: source, plan: newPlan(source, listing, opts)}
	built, findings := in.plan.build(source, listing, reader)
	if folders := in.plan.folders(); len(folders) > 0 {
		listing.Skip(folders)
	}
	in.Objects, in.Findings = in.plan.withoutPatches(listing.Read())
	in.Objects, in.Findings = append(in.Objects, built...), slices.Concat(in.Findings, findings, in.plan.findings)
	if len(generated) > 0 || len(built) > 0 || slices.Contains(source.Paths, "-") {
		in.Findings.Add(kustomize.DanglingOverrides(in.Objects, generated)...)
	}
	return in
}

// ListsPrecast reports whether the source holds a kustomization that runs precast, and so is not rendered output.
func (in *Inputs) ListsPrecast() bool { return len(in.plan.rendered) > 0 }

// Render renders the inputs. It can be called once.
func (in *Inputs) Render(opts render.Options) *render.Result {
	opts.ReadFindings, opts.ReadFile = slices.Concat(in.Findings, opts.ReadFindings), in.source.Beside
	switch len(in.plan.rendered) {
	case 0:
		result := render.Run(in.Objects, opts)
		in.suggestFolders(result.Findings)
		return result
	case 1:
		return in.plan.rendered[0].Render(in.Objects, opts)
	}
	opts.ReadFindings = finding.List{severalOverlays(in.plan.rendered)}
	return render.Run(nil, opts)
}
