package webhook

import (
	"context"
	"fmt"
	"slices"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/shim/webhook/discovery"
	"precast.dev/precast/schemas"
)

// extension is a policy with the plugins that were discovered for it. It is replaced when they change,
// which recompiles nothing, and goes on while the policy's file is bad.
type extension struct {
	loaded
	// base is read-locked until the extension is retired, so that its plugins stay open.
	base    *loaded
	entries []admission.Discovered
}

// startDiscovery returns nil for a policy that discovers nothing.
func (o Options) startDiscovery(ctx context.Context, spec schemas.AdmissionPolicySpec) (*discovery.Watcher, error) {
	if !admission.Discovers(spec) {
		return nil, nil
	}
	client, err := o.Connect()
	if err != nil {
		return nil, fmt.Errorf("%s: activateDiscovery and activateCRD watch a cluster: %w", o.Policy, err)
	}
	return discovery.Start(ctx, discovery.Options{Client: client, Services: spec.ActivateDiscovery, VeradcoPlugins: spec.ActivateCRD, Log: o.Log})
}

// current returns what answers reviews.
func (w *Webhook) current() *loaded {
	if extended := w.extended.Load(); extended != nil {
		return &extended.loaded
	}
	return w.policy.Current()
}

// extend brings the extension in line with the policy and the cluster.
func (w *Webhook) extend(ctx context.Context) {
	base, last := w.policy.Current(), w.extended.Load()
	if base.discovery == nil {
		w.metrics.discovered.Reset()
		w.replaceExtension(ctx, nil)
		return
	}
	entries, silent := base.discovery.Entries()
	w.metrics.discovered.WithLabelValues("silent").Set(float64(silent))
	if last != nil && last.base == base && slices.Equal(last.entries, entries) {
		return
	}
	chain, leftOut := base.chain.Extend(ctx, entries)
	for _, err := range leftOut {
		w.opts.Log.Warn("a discovered plugin is left out", "error", err)
	}
	base.use.RLock()
	w.replaceExtension(ctx, &extension{loaded: loaded{chain: chain}, base: base, entries: entries})
	w.metrics.discovered.WithLabelValues("running").Set(float64(len(entries) - len(leftOut)))
	w.metrics.discovered.WithLabelValues("refused").Set(float64(len(leftOut)))
	w.opts.Log.Info("discovered plugins", "running", len(entries)-len(leftOut), "refused", len(leftOut))
}

func (w *Webhook) replaceExtension(ctx context.Context, next *extension) {
	if old := w.extended.Swap(next); old != nil {
		w.closing.Go(func() {
			defer old.base.use.RUnlock()
			w.retire(ctx, &old.loaded)
		})
	}
}
