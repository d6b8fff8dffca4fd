package controller

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/reload"
)

type reconciler struct {
	client *kube.Client
	opts   Options
	// Either files or config is set, and reloader is that one.
	files    *reload.Value[apply.Stream]
	config   *reload.Value[config]
	reloader interface {
		Poll() bool
		Refresh()
	}
	watches    watches
	outputs    outputs
	references references
	// unread are the kinds of source that the last reconcile could not list.
	unread  atomic.Pointer[[]generate.Kind]
	journal journal

	lastRender lastRender
	progress   progress
	// The next pass plans every object if wholeIsDue is set, or once it is resyncAt.
	wholeIsDue atomic.Bool
	resyncAt   time.Time
	// triggered says that a watch or a file has asked for a pass since the goal was last read.
	triggered atomic.Bool
	backOff   workqueue.TypedRateLimiter[reconcile.Request]
}

func newReconciler(restConfig *rest.Config, opts Options) (*reconciler, error) {
	client, err := kube.New(restConfig)
	if err != nil {
		return nil, err
	}
	r := &reconciler{
		client: client, opts: opts, journal: journal{log: opts.Log},
		watches: watches{client: client, running: map[watchKey]*watcher{}, kinds: map[schema.GroupKind]discovered{}}, outputs: outputs{policies: opts.Policies},
		backOff: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, min(opts.Resync, 5*time.Minute)),
	}
	r.progress = progress{opts: &r.opts.Apply, goals: map[string]bool{}}
	if len(opts.Files) > 0 {
		r.files, err = newReloader(opts.Files, opts.Log, func(last *apply.Stream) (*apply.Stream, error) { return readStream(opts, last) })
		r.reloader = r.files
	} else {
		var paths []string
		if opts.Config != "" {
			paths = append(paths, opts.Config)
		}
		r.config, err = newReloader(paths, opts.Log, func(last *config) (*config, error) { return readConfig(opts, last) })
		r.reloader = r.config
	}
	return r, err
}

// Reconcile returns no error, which controller-runtime would log at every retry.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := new(pass)
	if err := r.converge(ctx, p); errors.Is(err, apply.ErrSuperseded) {
		r.recordWrites(p)
		r.opts.Log.Info("the inputs have changed during a wait, so the reconcile starts over")
		r.wholeIsDue.Store(true)
		return reconcile.Result{RequeueAfter: debounce}, nil
	} else if err != nil {
		p.fail("reconcile", err)
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Shutting down is no failure.
	}
	r.journal.record(p)
	measure(p)
	if len(p.failures) > 0 { // Unlike a failed result, these do not say which objects to try again.
		r.wholeIsDue.Store(true)
	}
	if p.failed() {
		return reconcile.Result{RequeueAfter: r.backOff.When(request)}, nil
	}
	r.backOff.Forget(request)
	if p.wroteStatus || len(p.modified) > 0 {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{RequeueAfter: max(debounce, time.Until(r.resyncAt))}, nil
}

// converge applies what has changed or drifted since the last pass, or everything if that is due.
func (r *reconciler) converge(ctx context.Context, p *pass) error {
	defer r.watches.stopUnused(p)
	whole := r.wholeIsDue.Swap(false) || !time.Now().Before(r.resyncAt) || r.watches.trigger == nil
	if whole {
		clear(r.watches.kinds)
		r.lastRender.config = nil
		defer func() { r.resyncAt = time.Now().Add(r.opts.Resync) }()
	}
	r.triggered.Store(false)
	g, err := r.readGoal(ctx, p)
	if err != nil {
		return err
	}
	r.watchOutputs(ctx, g.stream)
	if w := r.progress.planNewcomers(g); w.stream != nil {
		first := new(pass)
		_, err := r.deliver(ctx, g, w, first)
		r.recordWrites(first) // What has failed is tried again below, and reported then.
		if whole = whole || err != nil; errors.Is(err, apply.ErrSuperseded) {
			return err
		}
	}
	report, err := r.deliver(ctx, g, r.progress.plan(g, r.outputs.takeDrifted(), whole), p)
	for _, policy := range r.opts.Policies {
		if policy.AfterApply != nil && r.files == nil && ctx.Err() == nil && !errors.Is(err, apply.ErrSuperseded) {
			r.update(ctx, policy.AfterApply(ctx, Applied{g.sources, g.render, report, err, p.fail, r.readWatched}), p)
		}
	}
	return err
}

// deliver does some work, and returns a report that also has what earlier passes have settled.
func (r *reconciler) deliver(ctx context.Context, g *goal, w work, p *pass) (report *apply.Report, err error) {
	report = new(apply.Report)
	if w.stream != nil {
		report, err = r.apply(ctx, g, w)
	}
	if r.watches.trigger != nil {
		g.awaitAnnotations(ctx, report)
	}
	r.outputs.forget(report)
	r.progress.record(w, report, err)
	report.Results = apply.Where(report.Results, func(result apply.Result) bool {
		return !g.clusters[result.Object] || result.Action != apply.Unchanged // A source is no object of the set.
	})
	for _, result := range report.Results {
		if g.clusters[result.Object] && result.Action.IsWrite() {
			p.annotated = true
			delete(g.annotations, result.Object)
		}
	}
	p.addReport(report)
	return report, err
}

// isSuperseded reports whether the inputs now ask for something else than a goal. A change that renders the same does not end a wait.
func (r *reconciler) isSuperseded(ctx context.Context, g *goal) bool {
	if !r.triggered.Swap(false) {
		return false
	}
	latest, err := r.readGoal(ctx, new(pass))
	return err == nil && !maps.Equal(latest.digests, g.digests)
}

// recordWrites is for work that says nothing of the fleet's state.
func (r *reconciler) recordWrites(p *pass) {
	r.journal.logWrites(p)
	countWrites(p)
}

// A large plan sets the peak of memory, which decides the pod's limit, and is rare enough to afford more garbage collection.
const largePlan, frugalGCPercent = 200, 30

// apply forces conflicts only in a second run, so that it can leave out those with an operator.
// The operator would force its values back, and each turn would restart the pods.
func (r *reconciler) apply(ctx context.Context, g *goal, w work) (*apply.Report, error) {
	if len(w.stream.Items)+len(w.annotations) > largePlan && os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(frugalGCPercent))
		defer runtime.GC() // Otherwise the heap could next grow to twice the size that it had with the plan.
	}
	stream, opts := w.stream, r.opts.Apply
	opts.Isolate, opts.Prune, opts.Spare, opts.ForceConflicts, opts.Annotate = true, w.prune, g.spare, false, w.annotations
	opts.Superseded = func() bool { return r.isSuperseded(ctx, g) }
	if w.isForNewcomers {
		opts.MaxRestarts = new(math.MaxInt)
	} else {
		opts.Goals = r.progress.goals
	}
	report, err := apply.Apply(ctx, r.client, stream, opts)
	if err != nil || !r.opts.Apply.ForceConflicts {
		return report, err
	}
	conflicted := r.forcible(stream, report)
	if len(conflicted.Items) == 0 {
		return report, nil
	}
	opts.Prune, opts.ForceConflicts, opts.Annotate = false, true, nil
	forced, err := apply.Apply(ctx, r.client, conflicted, opts)
	outcomes := map[object.ID]apply.Result{}
	for _, result := range forced.Results {
		outcomes[result.Object] = result
	}
	for i, result := range report.Results {
		if outcome, ok := outcomes[result.Object]; ok && result.Action == apply.Conflicted {
			report.Results[i] = outcome
		}
	}
	return report, err
}

// forcible returns the items that have conflicts, except those of a source that has one with an operator.
// An object that is identified by its labels is matched by source, since the report has its live name.
func (r *reconciler) forcible(stream *apply.Stream, report *apply.Report) *apply.Stream {
	objects, sources, contested := map[object.ID]bool{}, map[string]bool{}, map[string]bool{}
	for _, result := range report.Results {
		for _, conflict := range result.Conflicts {
			objects[result.Object], sources[result.Source] = true, true
			isOperator := func(p Policy) bool { return p.FieldManager != "" && p.FieldManager == conflict.Manager }
			contested[result.Source] = contested[result.Source] || slices.ContainsFunc(r.opts.Policies, isOperator)
		}
	}
	part := *stream
	part.Items = slices.DeleteFunc(slices.Clone(stream.Items), func(item *apply.Item) bool {
		if _, isIdentified := r.outputs.identify(item.ID, item.Label); isIdentified {
			return !sources[item.Source] || contested[item.Source]
		}
		return !objects[item.ID] || item.Source != "" && contested[item.Source]
	})
	return &part
}
