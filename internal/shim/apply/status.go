package apply

import (
	"context"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/shim/kube"
)

// Status tells whether each object is applied and ready. With Options.Wait it gives them time.
func Status(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	opts.DryRun = true
	r := newRun(ctx, client, stream, opts)
	r.readOnly = true
	for _, phase := range []func(context.Context) error{r.readRecord, r.survey, r.decide} {
		if err := phase(ctx); err != nil {
			return r.refusal(), err
		}
	}
	if r.DryRun = false; !opts.Wait {
		r.Timeout = 0
	}
	for _, s := range r.steps {
		switch {
		case s.action == Created:
			s.set(Missing, "")
		case s.action == Skipped && s.Agent == nil && !fleet.IsCluster(s.id):
			s.action = NotReady // It is being deleted, which is routine only for a cluster and its agents.
		case s.action.IsWrite():
			s.set(Outdated, "it differs from the stream, or precast does not hold it")
		}
	}
	err := r.awaitReady(ctx, where(r.steps, func(s *step) bool { return s.action == Unchanged && s.hasStatus() }))
	if err == nil {
		err = r.checkGrants(ctx)
	}
	for _, s := range r.steps {
		if s.action == Unchanged {
			s.action = Ready
		}
	}
	return r.report(), err
}
