package controller

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// liveFleet plans what the cluster's own clusters, managers and patches render to.
type liveFleet struct {
	client  *kube.Client
	watches *watches
	config  *reloader[config]
	patches *patches
	unread  atomic.Pointer[[]schema.GroupKind]
}

func newFleet(client *kube.Client, w *watches, opts Options) (*liveFleet, error) {
	var paths []string
	if opts.Config != "" {
		paths = append(paths, opts.Config)
	}
	file, err := newReloader(paths, opts.Log, func(last *config) (*config, error) { return readConfig(opts, last) })
	return &liveFleet{client: client, watches: w, config: file, patches: &patches{client: client, watches: w}}, err
}

func (f *liveFleet) follow(ctx context.Context, trigger func()) {
	f.config.follow(ctx, trigger)
	go f.awaitKinds(ctx, trigger)
}

func (f *liveFleet) plan(ctx context.Context, p *pass) (*plan, error) {
	config := f.config.Current()
	all, unread := f.readSources(ctx, p)
	f.unread.Store(&unread)
	live, inputs := config.managed(all)
	p.notes = config.notes(all, live)
	configMaps, err := f.patches.read(ctx, render.Readers(inputs, config.options), config, p)
	if err != nil {
		return nil, err
	}
	result := render.Isolate(slices.Concat(inputs, scopesOf(inputs), configMaps, config.Pins), config.options)
	p.findings, p.held = result.Findings, result.Held
	stream, err := apply.FromManifests(result.Generation())
	if err != nil {
		return nil, err
	}
	spare := spared(all, live, unread, result)
	own := slices.DeleteFunc(live, func(s liveSource) bool { return !config.shard.Holds(s.id) })
	return &plan{stream: stream, spare: spare, finish: func(ctx context.Context, report *apply.Report, refusal error) {
		if refusal == nil {
			annotate(ctx, f.client, annotationsDue(own, result, overridesInPlace(result.Edits, report, p)), p)
		}
		writeStatuses(ctx, f.client, own, verdicts{result.Held, report, refusal}, p)
	}}, nil
}

// managed returns the sources that run is in charge of, and the same as a render's inputs.
func (c *config) managed(all []liveSource) (live []liveSource, inputs []*object.Object) {
	for i, o := range parallel.Map(all, liveSource.input) {
		if s := all[i]; s.GetDeletionTimestamp() == nil && c.Manages(o, len(renderedBy(s)) > 0) {
			live, inputs = append(live, s), append(inputs, o)
		}
	}
	return live, inputs
}

// notes name what a user may have expected run to manage. They leave out the inputs that render is plainly in charge of.
func (c *config) notes(all, managed []liveSource) []string {
	exists, isManaged := idSet(all), idSet(managed)
	var missing, rendered, unselected []string
	for id, o := range c.Inputs {
		switch {
		case !o.External || !fleet.IsCluster(id) && !isManager(id) || isManaged[id]:
		case !exists[id]:
			missing = append(missing, id.String())
		case !c.Manages(o, false):
			rendered = append(rendered, id.String())
		}
	}
	for _, s := range all {
		if c.Inputs[s.id] == nil && !isManaged[s.id] && s.GetDeletionTimestamp() == nil {
			unselected = append(unselected, s.id.String())
		}
	}
	return slices.Concat(
		noteOn(missing, "external in the config, but not found in the cluster"),
		noteOn(rendered, "left to precast render, which writes their Deployments"),
		noteOn(unselected, "left alone, since inputs.external does not select them or another render writes them"))
}

func noteOn(names []string, text string) []string {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return []string{text + ": " + finding.Enumerate(names)}
}

func idSet(live []liveSource) map[object.ID]bool {
	ids := make(map[object.ID]bool, len(live))
	for _, s := range live {
		ids[s.id] = true
	}
	return ids
}

// spared picks the sources that were left out of the render for any reason but being gone.
func spared(all, managed []liveSource, unread []schema.GroupKind, result render.Isolated) func(source string) bool {
	left, isManaged := map[string]bool{}, idSet(managed)
	for _, s := range all {
		if result.Held[s.id] != nil || !isManaged[s.id] {
			left[apply.Owner(s.id.String())] = true
		}
	}
	return func(source string) bool {
		return left[apply.Owner(source)] || slices.ContainsFunc(unread, func(kind schema.GroupKind) bool {
			return strings.HasPrefix(apply.Owner(source), kind.Kind+"/")
		})
	}
}

func isManager(id object.ID) bool { return id.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) }
