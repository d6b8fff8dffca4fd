package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/kustomize"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// side is the old or the new state of a fleet.
type side struct {
	Source
	role   string
	strict bool

	items    []*item
	findings finding.List
	// plain are the objects that were read and are not generated.
	plain []*object.Object
	// isStream says that the side is the output for one target, so the other targets are unknown.
	isStream bool
	// overrides has a key for each operator that builds the side's agents itself, with the override ConfigMaps of a rendered side.
	overrides map[string][]*object.Object
	// ambiguous is set if the form is ambiguous, for guessForm to decide from the other side.
	ambiguous     *contents
	formIsGuessed bool
}

// contents are the objects in a side's files.
type contents struct {
	inputs    *load.Inputs
	plain     []*object.Object
	generated []generatedFile
}

type generatedFile struct {
	*item
	file string
}

func (s *side) load(opts Options) *side {
	s.overrides = map[string][]*object.Object{}
	if !s.exists() {
		return s
	}
	found := s.contents(opts, false)
	hasOwnInputs := found.inputs.ListsPrecast() || slices.ContainsFunc(found.plain, isNeverRendered)
	switch {
	case s.Form == Inputs || s.Form != Rendered && hasOwnInputs:
	case len(found.generated) > 0 && !s.hasIndex:
		return s.useAsRendered(found, false)
	case s.isFolder && (s.Form == Rendered || !slices.ContainsFunc(found.plain, isSource)):
		if written := s.contents(opts, true).without(found); s.hasIndex || len(written.plain)+len(written.generated) > 0 {
			return s.useAsRendered(written, true)
		}
	case len(found.plain) > 0 && !s.isFolder:
		s.ambiguous = found
	}
	if s.Form == Rendered {
		return s.useAsRendered(found, false)
	}
	return s.useAsInputs(found, opts)
}

// guessForm decides on a file with no RenderConfig and nothing generated. That is what
// inputs may be, but also what a fleet renders to if an operator builds its agents, or they run in its clusters.
func (s *side) guessForm(other *side) {
	if s.ambiguous == nil || other.ambiguous != nil || !other.exists() || other.findings.Failed() {
		return
	}
	if len(other.overrides) > 0 || !slices.ContainsFunc(other.items, func(it *item) bool { return it.generated && it.target == "" }) {
		s.useAsRendered(s.ambiguous, false).formIsGuessed = true
	}
}

func isSource(o *object.Object) bool { return registry.IsSource(o.ID) }

// isNeverRendered reports whether an object shows that its side is inputs.
func isNeverRendered(o *object.Object) bool {
	return o.Group == schemas.Group || o.IsLocalConfig() && isSource(o) || o.Annotation(object.ExternalAnnotation) == "true" && !o.IsLocalConfig()
}

// contents reads the side, and compacts each generated object as soon as it is parsed.
func (s *side) contents(opts Options, withTrees bool) *contents {
	var compact sync.Map
	reading := opts.Options
	if withTrees || s.Form == Rendered {
		reading.Kustomize = schemas.Never
	}
	inputs := load.Read(s.files, reading, input.Options{Rendered: withTrees, Keep: func(o *object.Object) *object.Object {
		if !registry.IsGenerated(o) {
			return o
		}
		placeholder := &object.Object{ID: o.ID}
		compact.Store(placeholder, generatedFile{item: compactItem(o), file: o.File})
		return placeholder
	}})
	found := &contents{inputs: inputs}
	for _, o := range inputs.Objects {
		if generated, ok := compact.Load(o); ok {
			found.generated = append(found.generated, generated.(generatedFile))
		} else {
			found.plain = append(found.plain, o)
		}
	}
	return found
}

// without drops the user's own files, which a tree may share its folder with.
func (c *contents) without(own *contents) *contents {
	files := map[string]bool{}
	for _, o := range own.plain {
		files[o.File] = true
	}
	c.plain = slices.DeleteFunc(c.plain, func(o *object.Object) bool { return files[o.File] })
	return c
}

func (s *side) useAsRendered(found *contents, isTree bool) *side {
	s.Form, s.isStream, s.items = Rendered, !isTree, nil
	findings := found.inputs.Findings
	if len(found.generated) == 0 { // Otherwise the loader has seen that this is output, and has looked.
		findings = slices.Concat(findings, kustomize.DanglingOverrides(found.plain, nil)).Sorted()
	}
	s.setFindings(findings)
	s.plain = slices.DeleteFunc(slices.Clone(found.plain), func(o *object.Object) bool {
		return o.IsLocalConfig() || o.Group == "kustomize.config.k8s.io"
	})
	for _, o := range s.plain {
		s.items = append(s.items, &item{ID: o.ID, build: func() *node.Node { return object.Desired(o.Node) }})
	}
	for _, g := range found.generated {
		if g.isSeal {
			continue
		}
		if file := s.inFolder(g.file); s.isFolder {
			g.target = cmp.Or(output.TargetOf(file), g.target)
			s.isStream = s.isStream && output.TargetOf(file) == "" && !strings.HasPrefix(file, output.Folder("")+"/")
		}
		if s.items = append(s.items, g.item); g.IsOverride {
			s.overrides[g.operator] = append(s.overrides[g.operator], object.New(g.tree()))
		}
	}
	return s
}

func (s *side) useAsInputs(found *contents, opts Options) *side {
	// The target is picked afterwards, since one side may lack it.
	found.inputs.Objects = found.plain
	result := found.inputs.Render(render.Options{
		Shard: opts.Shard, Namespace: opts.Namespace, Strict: s.strict, AllowEmpty: opts.AllowEmpty, AllTargets: true,
	})
	s.Form, s.plain = Inputs, result.Inputs
	if s.setFindings(result.Findings); result.Findings.Failed() {
		return s
	}
	if opts.Target != "" {
		result.Target = ""
	}
	s.items = append(writtenItems(result), parallel.Map(result.Predicted(), func(o *generate.Object) *item {
		it := predictedItem(o)
		it.steering = &o.Steering
		return it
	})...)
	for _, o := range result.Generated {
		if o.Predicted {
			s.overrides[o.Operator] = nil
		}
	}
	return s
}

func (s *side) setFindings(findings finding.List) {
	s.findings = slices.Clone(findings)
	for i, f := range s.findings {
		if s.ref != "" && f.File != "" {
			s.findings[i].File = s.ref + ":" + f.File
		}
	}
}

func writtenItems(result *render.Result) []*item {
	type written struct {
		target   string
		manifest *object.Manifest
	}
	var all []written
	byTarget := result.ByTarget()
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		for i := range byTarget[target] {
			all = append(all, written{target, &byTarget[target][i]})
		}
	}
	items := parallel.Map(all, func(w written) *item { return lazyItem(w.target, *w.manifest) })
	return slices.DeleteFunc(items, func(it *item) bool { return it.isSeal })
}

func (s *side) clusters() map[object.ID]*object.Object {
	clusters := map[object.ID]*object.Object{}
	for _, o := range s.plain {
		if fleet.IsCluster(o.ID) {
			clusters[o.ID] = o
		}
	}
	return clusters
}

func (s *side) has(target string) bool {
	return slices.ContainsFunc(s.items, func(it *item) bool { return it.target == target })
}

// narrow keeps what render would write under the same flags.
func (s *side) narrow(opts Options, shard fleet.Shard) {
	s.items = slices.DeleteFunc(s.items, func(it *item) bool {
		owner := it.ID
		if it.generated {
			owner = it.cluster
		}
		// An override has no cluster of its own. A render has picked the shard's already, and a shard's output holds no others.
		inShard := it.IsOverride || shard.Holds(owner)
		return opts.Target != "" && it.target != opts.Target || opts.GeneratedOnly && !it.generated || !inShard
	})
}
