package controller

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/parallel"
	"precast.dev/precast/internal/render"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// fleet plans what the cluster's own clusters, managers and patches render to.
type fleet struct {
	client  *kube.Client
	watches *watches
	config  *reloader[config]
	patches *patches
	unread  atomic.Pointer[[]schema.GroupKind]
}

func newFleet(client *kube.Client, w *watches, opts Options) (*fleet, error) {
	var paths []string
	if opts.Config != "" {
		paths = append(paths, opts.Config)
	}
	file, err := newReloader(paths, opts.Log, func(*config) (*config, error) { return readConfig(opts.Config, opts.Namespace) })
	return &fleet{client: client, watches: w, config: file, patches: &patches{client: client, watches: w}}, err
}

func (f *fleet) follow(ctx context.Context, trigger func()) {
	f.config.follow(ctx, trigger)
	go f.awaitKinds(ctx, trigger)
}

func (f *fleet) plan(ctx context.Context, p *pass) (*plan, error) {
	config := f.config.Current()
	all, unread := f.readSources(ctx, p)
	f.unread.Store(&unread)
	live := slices.DeleteFunc(slices.Clone(all), func(s liveSource) bool { return s.GetDeletionTimestamp() != nil })
	inputs := parallel.Map(live, liveSource.input)
	configMaps, err := f.patches.read(ctx, render.Readers(inputs, config.Options), p)
	if err != nil {
		return nil, err
	}
	result := render.Isolate(slices.Concat(inputs, scopesOf(inputs), configMaps, config.pins), config.Options)
	p.findings, p.held = result.Findings, len(result.Held)
	stream, err := apply.FromManifests(result.Generation())
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(live, func(s liveSource) bool { return !config.shard.Holds(s.id) })
	return &plan{stream: stream, spare: spared(all, unread, result), finish: func(ctx context.Context, report *apply.Report, refusal error) {
		if refusal == nil {
			edits := slices.DeleteFunc(slices.Clone(result.Edits), func(edit generate.Edit) bool { return !config.shard.Holds(edit.Object) })
			annotate(ctx, f.client, annotationsDue(own, result, overridesInPlace(ctx, f.client, edits, report, p)), p)
		}
		writeStatuses(ctx, f.client, own, verdicts{result.Held, report, refusal}, p)
	}}, nil
}

// spared picks the sources that were left out of the render for any reason but being gone.
func spared(all []liveSource, unread []schema.GroupKind, result render.Isolated) func(source string) bool {
	left := map[string]bool{}
	for _, s := range all {
		if result.Held[s.id] != nil || s.GetDeletionTimestamp() != nil {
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
