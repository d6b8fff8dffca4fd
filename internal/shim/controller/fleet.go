package controller

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
)

// goal is what a pass is to bring about.
type goal struct {
	// stream is resolved.
	stream  *apply.Stream
	digests digests

	// The rest is for a render of the cluster's own inputs.
	render  render.Isolated
	sources []Source
	// annotations are the steps that edit those sources. The digests cover them too.
	annotations map[object.ID]apply.Annotate
	// clusters are all that exist, whether the controller manages them or not.
	clusters map[object.ID]bool
	spare    func(source string) bool
	// sourcesDigest covers what pruning learns from the sources: which exist, which are spared, and what they refer to.
	sourcesDigest uint64
}

// lastRender is reused for as long as its inputs stay the same.
type lastRender struct {
	config  *config
	inputs  map[object.ID]renderedSource
	readers generate.Readers
	result  render.Isolated
	edits   map[object.ID]edit
	// stream is nil if the render is out of date.
	stream *apply.Stream
}

type renderedSource struct {
	Source
	input *object.Object
}

func (r *reconciler) readGoal(ctx context.Context, p *pass) (g *goal, err error) {
	if r.files != nil {
		g = &goal{stream: r.files.Current()}
	} else if g, err = r.renderGoal(ctx, p); err != nil {
		return nil, err
	}
	if g.stream, err = g.stream.Resolve(ctx, r.client); err != nil {
		return nil, err
	}
	g.digests = digestsOf(g.stream, &r.opts.Apply)
	g.addAnnotations(r.lastRender.edits)
	return g, nil
}

// renderGoal renders the cluster's own inputs.
func (r *reconciler) renderGoal(ctx context.Context, p *pass) (*goal, error) {
	config, last := r.config.Current(), &r.lastRender
	sources, unread := r.readSources(ctx, config.ReadsWholeClusters, p)
	r.unread.Store(&unread)
	inputs, changed := r.inputsOf(sources, config)
	if changed {
		last.readers, last.stream = render.Readers(inputs, config.options), nil
	}
	p.notes = config.notes(sources)
	fetched := r.references.fetched
	further, err := r.readReferences(ctx, maps.Clone(last.readers), config, p)
	if err != nil {
		return nil, err
	}
	if last.stream == nil || !maps.Equal(fetched, r.references.fetched) {
		for _, policy := range apply.Where(r.opts.Policies, func(p Policy) bool { return p.Inputs != nil }) {
			further = append(further, policy.Inputs(inputs)...)
		}
		last.result, last.stream = render.Isolated{}, nil // Two renders need not be in memory at once.
		last.result = render.Isolate(slices.Concat(inputs, further, config.Pins, config.Patches), config.options)
		last.edits = editsOf(last.result)
		last.stream, err = apply.FromManifests(last.result.Generation())
	}
	p.findings, p.held = last.result.Findings, last.result.Held
	clusters := map[object.ID]bool{}
	for _, s := range sources {
		clusters[s.ID] = fleet.IsCluster(s.ID)
	}
	return &goal{
		clusters: clusters,
		stream:   last.stream, render: last.result, spare: spared(sources, unread, p.held), sourcesDigest: digestOfSources(sources, p.held),
		sources: apply.Where(sources, func(s Source) bool { return s.managed && config.shard.Holds(s.ID) }),
	}, err
}

// inputsOf marks the sources that the controller manages, returns them as inputs, and tells whether a render of them may differ from the last.
func (r *reconciler) inputsOf(sources []Source, config *config) (inputs []*object.Object, changed bool) {
	last := &r.lastRender
	changed = config != last.config || len(sources) != len(last.inputs)
	converted := parallel.Map(sources, func(s Source) *object.Object {
		if known := last.inputs[s.ID]; known.Unstructured == s.Unstructured {
			return known.input
		}
		return s.input()
	})
	current := make(map[object.ID]renderedSource, len(sources))
	for i, o := range converted {
		s := &sources[i]
		if s.managed = s.GetDeletionTimestamp() == nil && config.Manages(o, len(renderedBy(s)) > 0); s.managed {
			inputs = append(inputs, o)
		}
		known, isKnown := last.inputs[s.ID]
		changed = changed || !isKnown || known.managed != s.managed || last.differs(known.Source, *s)
		current[s.ID] = renderedSource{*s, o}
	}
	last.config, last.inputs = config, current
	return inputs, changed
}

func (last *lastRender) differs(before, after Source) bool {
	return before.Unstructured != after.Unstructured && sources{}.matters(after.resource, before.Unstructured, after.Unstructured) &&
		!last.edits[after.ID].isAllThatDiffers(before, after)
}

func digestOfSources(sources []Source, held map[object.ID]finding.List) (sum uint64) {
	type state struct {
		id                   object.ID
		isSpared             bool
		annotation, refersTo string
	}
	for _, s := range sources {
		sum += maphash.Comparable(digestSeed, state{id: s.ID, isSpared: !s.managed || held[s.ID] != nil})
		annotations := s.GetAnnotations()
		for _, key := range registry.KindOf(s.ID).References {
			sum += maphash.Comparable(digestSeed, state{id: s.ID, annotation: key, refersTo: annotations[key]})
		}
	}
	return sum
}

// notes name the sources that a user may have expected run to manage.
func (c *config) notes(sources []Source) (notes []string) {
	var missing, rendered, unselected []string
	exists := make(map[object.ID]bool, len(sources))
	for _, s := range sources {
		exists[s.ID] = true
		switch listed := c.Inputs[s.ID]; {
		case s.managed:
		case listed == nil && s.GetDeletionTimestamp() == nil:
			unselected = append(unselected, s.ID.String())
		case listed != nil && listed.External && !c.Manages(listed, false):
			rendered = append(rendered, s.ID.String())
		}
	}
	for id, o := range c.Inputs {
		if o.External && registry.IsServed(id) && !exists[id] {
			missing = append(missing, id.String())
		}
	}
	note := func(names []string, text string) {
		if slices.Sort(names); len(names) > 0 {
			notes = append(notes, text+": "+finding.Enumerate(names))
		}
	}
	note(missing, "external in the config, but not found in the cluster")
	note(rendered, "left to precast render, which writes their Deployments")
	note(unselected, "left alone, since inputs.external does not select them or another render writes them")
	return notes
}

// spared picks the sources whose objects must not be pruned: those that exist, or may, and were left out of the render.
func spared(sources []Source, unread []generate.Kind, held map[object.ID]finding.List) func(source string) bool {
	leftOut := map[string]bool{}
	for _, s := range sources {
		if held[s.ID] != nil || !s.managed {
			leftOut[generate.DefaultFailureGroup(s.ID.String())] = true
		}
	}
	return func(source string) bool {
		group := generate.DefaultFailureGroup(source)
		_, name, _ := strings.Cut(source, "/")
		return leftOut[group] || slices.ContainsFunc(unread, func(k generate.Kind) bool { return generate.DefaultFailureGroup(k.Name+"/"+name) == group })
	}
}
