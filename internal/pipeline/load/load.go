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
	return Read(source, opts, input.Options{Keep: render.DropGenerated}).Render(opts.Options)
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
	var stream builtStream
	reader.MaxBytes, reader.Exclude, reader.Keep = opts.MaxBytes, opts.Exclude, stream.watching(reader.Keep)
	reader.Kinds = registry.GroupKinds()
	listing := source.List(reader)
	in := &Inputs{source: source, plan: newPlan(source, listing, opts)}
	built, findings := in.plan.build(source, listing, reader)
	if folders := in.plan.folders(); len(folders) > 0 {
		listing.Skip(folders)
	}
	in.Objects, in.Findings = in.plan.withoutPatches(listing.Read())
	in.Objects, in.Findings = append(in.Objects, built...), slices.Concat(in.Findings, findings, in.plan.findings)
	if stream.hasGenerated || len(built) > 0 || slices.Contains(source.Paths, "-") {
		in.Findings.Add(kustomize.DanglingOverrides(in.Objects, stream.configMaps)...)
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
		in.nameFolders(result.Findings)
		return result
	case 1:
		return in.plan.rendered[0].Render(in.Objects, opts)
	}
	opts.ReadFindings = finding.List{severalOverlays(in.plan.rendered)}
	return render.Run(nil, opts)
}

// builtStream notes the signs that what is read came out of precast, before a filter drops them.
type builtStream struct {
	lock         sync.Mutex
	hasGenerated bool
	configMaps   []object.ID
}

func (s *builtStream) watching(keep func(*object.Object) *object.Object) func(*object.Object) *object.Object {
	return func(o *object.Object) *object.Object {
		if registry.IsGenerated(o) {
			s.lock.Lock()
			if s.hasGenerated = true; o.Is("", "ConfigMap") {
				s.configMaps = append(s.configMaps, o.ID)
			}
			s.lock.Unlock()
		}
		return keep(o)
	}
}
