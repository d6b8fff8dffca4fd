package controller

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
)

// renderAndApply applies what the cluster's own inputs render to.
func (r *reconciler) renderAndApply(ctx context.Context, p *pass) error {
	config := r.config.Current()
	sources, unread := r.readSources(ctx, config.ReadsWholeClusters, p)
	r.unread.Store(&unread)
	var inputs []*object.Object
	for i, o := range parallel.Map(sources, Source.input) {
		if s := &sources[i]; s.GetDeletionTimestamp() == nil && config.Manages(o, len(renderedBy(s)) > 0) {
			s.managed, inputs = true, append(inputs, o)
		}
	}
	p.notes = config.notes(sources)
	further, err := r.readReferences(ctx, render.Readers(inputs, config.options), config, p)
	if err != nil {
		return err
	}
	for _, policy := range r.opts.Policies {
		if policy.Inputs != nil {
			further = append(further, policy.Inputs(inputs)...)
		}
	}
	result := render.Isolate(slices.Concat(inputs, further, config.Pins, config.Patches), config.options)
	p.findings, p.held = result.Findings, result.Held
	stream, err := apply.FromManifests(result.Generation())
	if err != nil {
		return err
	}
	report, err := r.apply(ctx, stream, spared(sources, unread, result.Held), p)
	own := slices.DeleteFunc(sources, func(s Source) bool { return !s.managed || !config.shard.Holds(s.ID) })
	for _, policy := range r.opts.Policies {
		if policy.AfterApply != nil && ctx.Err() == nil {
			r.update(ctx, policy.AfterApply(ctx, Applied{r.client, own, result, report, err, p.fail}), p)
		}
	}
	return err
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
