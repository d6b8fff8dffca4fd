// Package controller keeps rendered output applied, or renders and applies the inputs that are in the cluster.
package controller

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/reload"
)

// Options say what to keep applied, and how.
type Options struct {
	// Files hold rendered output. Without any, the inputs are the cluster's own objects.
	Files []string
	// Config is the file or folder of the RenderConfig for those inputs, or "".
	Config string
	// Stdin is read for a path of "-", which only Once can take.
	Stdin io.Reader
	// Namespace is the default for objects, and for the set.
	Namespace string
	Apply     apply.Options
	Policies  []Policy
	Resync    time.Duration

	LeaderElect                               bool
	LeaderElectionNamespace, LeaderElectionID string
	// ProbeAddress and MetricsAddress are "0" for none.
	ProbeAddress, MetricsAddress string
	Log                          *slog.Logger
}

// debounce lets a burst of changes end in one reconcile.
const debounce = 200 * time.Millisecond

// Run reconciles until the context ends or the lease is lost. A file that is bad from the start is an error.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	r, err := newReconciler(config, opts)
	if err != nil {
		return err
	}
	log := logr.FromSlogHandler(opts.Log.Handler())
	mgr, err := manager.New(config, manager.Options{
		Logger:                        log,
		LeaderElection:                opts.LeaderElect,
		LeaderElectionNamespace:       opts.LeaderElectionNamespace,
		LeaderElectionID:              opts.LeaderElectionID,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        opts.ProbeAddress,
		Metrics:                       metricsserver.Options{BindAddress: opts.MetricsAddress},
	})
	if err != nil {
		return err
	}
	c, err := controller.New("precast", mgr, controller.Options{
		Reconciler:     r,
		LogConstructor: func(*reconcile.Request) logr.Logger { return log.V(1) },
	})
	if err != nil {
		return err
	}
	// A replica that waits for the lease is ready too, or a rolling update would never end.
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping), c.Watch(source.Func(r.start))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// start runs once this replica leads. The whole fleet is the queue's only item.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	trigger := func() {
		r.triggered.Store(true)
		queue.AddAfter(reconcile.Request{}, debounce)
	}
	r.watches.lifetime, r.watches.trigger = ctx, trigger
	triggerWhole := func() {
		r.wholeIsDue.Store(true)
		trigger()
	}
	r.reloader.Refresh() // The wait for the lease may have been long.
	go reload.Every(ctx, reload.Interval, func() {
		if r.reloader.Poll() {
			triggerWhole()
		}
	})
	go r.awaitKinds(ctx, triggerWhole)
	queue.Add(reconcile.Request{})
	return nil
}
