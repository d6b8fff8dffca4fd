// Package webhook answers an API server's admission reviews by a policy file, which it reloads.
package webhook

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/reload"
	"precast.dev/precast/internal/shim/webhook/discovery"
)

// DefaultMaxBodyBytes fits a review's object and oldObject, each at the API server's limit of 3 MiB.
const DefaultMaxBodyBytes = 7 << 20

// Options configure a Webhook. Policy, MaxBodyBytes, Connect, Registerer and Log are required.
type Options struct {
	Policy       string
	CacheDir     string
	MaxBodyBytes int64
	// MaxInflightBytes limits the total size of the reviews under way.
	MaxInflightBytes int64
	// VeradcoMetrics adds veradco's two metrics.
	VeradcoMetrics bool
	// BuiltPlugins is the folder with the modules of the entries that have code.
	BuiltPlugins string
	// Connect is called only when the policy needs a cluster.
	Connect    func() (*kube.Client, error)
	Registerer prometheus.Registerer
	Log        *slog.Logger
}

// Webhook is the handler of /validate, /mutate and their sub-routes.
type Webhook struct {
	http.Handler
	opts    Options
	metrics *metrics
	limiter *limiter
	policy  *reload.Value[loaded]
	// extended is set while the policy discovers plugins.
	extended atomic.Pointer[extension]
	closing  sync.WaitGroup
}

// loaded is a plugin chain that is closed only after its in-flight reviews have finished.
type loaded struct {
	chain *admission.Chain
	// discovery is nil unless the policy asks for it.
	discovery *discovery.Watcher
	// namespaces is nil in a chain of discovered plugins.
	namespaces *namespaceCache
	// use is read-locked by each review. retire write-locks it, and never unlocks it.
	use sync.RWMutex
}

// New loads the policy. Ctx must outlast the last review.
func New(ctx context.Context, opts Options) (*Webhook, error) {
	w := &Webhook{opts: opts, metrics: newMetrics(opts), limiter: newLimiter(cmp.Or(opts.MaxInflightBytes, DefaultMaxInflightBytes))}
	w.Handler = w.routes()
	source := &policySource{Options: opts, observe: w.metrics.observe}
	var err error
	w.policy, err = reload.New(reload.Source[loaded]{
		State:  func() string { return source.state(ctx) },
		Read:   func(*loaded) (*loaded, error) { return source.load(ctx) },
		Report: w.report,
		Retire: func(old *loaded) { w.closing.Go(func() { w.retire(ctx, old) }) },
	})
	if err != nil {
		return nil, err
	}
	w.extend(ctx)
	return w, nil
}

// Follow reloads the policy until ctx ends.
func (w *Webhook) Follow(ctx context.Context) {
	reload.Every(ctx, reload.Interval, func() {
		w.policy.Poll()
		w.extend(ctx)
	})
}

// Close waits for the reviews under way and ends the plugins. Follow must have returned.
func (w *Webhook) Close(ctx context.Context) {
	w.replaceExtension(ctx, nil)
	w.retire(ctx, w.policy.Current())
	w.closing.Wait()
}

func (w *Webhook) report(err error) {
	if err != nil {
		w.metrics.rejected.Set(1)
		w.opts.Log.Error("keeping the last good policy", "error", err)
		return
	}
	w.metrics.rejected.Set(0)
	w.metrics.reloads.Inc()
	w.opts.Log.Info("reloaded the policy", "path", w.opts.Policy)
}

// acquire returns the current chain, with use held for reading, or nil after Close.
func (w *Webhook) acquire() *loaded {
	for {
		current := w.current()
		if current.use.TryRLock() {
			return current
		}
		if current == w.current() {
			return nil
		}
	}
}

func (w *Webhook) retire(ctx context.Context, old *loaded) {
	old.use.Lock()
	if old.namespaces != nil {
		old.namespaces.stop()
	}
	if old.discovery != nil {
		old.discovery.Close()
	}
	if err := old.chain.Close(ctx); err != nil {
		w.opts.Log.Warn("closing the plugins", "error", err)
	}
}
