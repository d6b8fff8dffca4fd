package controller

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// planner says what the cluster should hold.
type planner interface {
	// follow calls trigger whenever the plan may have changed, until the context ends.
	follow(ctx context.Context, trigger func())
	plan(ctx context.Context, p *pass) (*plan, error)
}

type plan struct {
	stream *apply.Stream
	// spare and finish may be nil.
	spare  func(source string) bool
	finish func(ctx context.Context, report *apply.Report, refusal error)
}

type reconciler struct {
	client  *kube.Client
	opts    Options
	planner planner
	watches *watches
	outputs *outputs
	journal journal
	backOff workqueue.TypedRateLimiter[reconcile.Request]
}

func newReconciler(config *rest.Config, opts Options) (*reconciler, error) {
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	w := newWatches(client)
	opts.Apply.Isolate = true
	r := &reconciler{
		client: client, opts: opts, watches: w, outputs: &outputs{client: client, watches: w}, journal: journal{log: opts.Log},
		backOff: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, min(opts.Resync, 5*time.Minute)),
	}
	if len(opts.Files) > 0 {
		r.planner, err = newRendered(opts)
	} else {
		r.planner, err = newFleet(client, w, opts)
	}
	return r, err
}

// Reconcile returns no error, which controller-runtime would log at every retry.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := new(pass)
	if err := r.converge(ctx, p); err != nil {
		p.fail("reconcile", err)
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Shutting down is no failure.
	}
	r.watches.endPass(p)
	r.journal.record(p)
	measure(p)
	if len(p.failures) > 0 {
		return reconcile.Result{RequeueAfter: r.backOff.When(request)}, nil
	}
	r.backOff.Forget(request)
	if p.outdated || len(p.raced) > 0 {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{RequeueAfter: r.opts.Resync}, nil
}

func (r *reconciler) converge(ctx context.Context, p *pass) error {
	plan, err := r.planner.plan(ctx, p)
	if err != nil {
		return err
	}
	if !r.watches.listOnly {
		r.outputs.watch(ctx, plan.stream)
	}
	report, err := r.apply(ctx, plan)
	p.note(report)
	if plan.finish != nil && ctx.Err() == nil {
		plan.finish(ctx, report, err)
	}
	return err
}
