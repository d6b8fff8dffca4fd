package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/kube"
)

// Without MaxPrune, a run deletes at most mostPrunes objects, and more than fewPrunes only up to a share of the set.
const (
	mostPrunes       = 100
	fewPrunes        = 10
	mostPrunePercent = 20
)

func (r *run) checkPruneLimit() error {
	count := len(where(r.stale, (*stale).goes))
	exceeded := count > mostPrunes || count > fewPrunes && count*100 > mostPrunePercent*r.shardSize
	if r.MaxPrune != nil {
		exceeded = count > *r.MaxPrune
	}
	if !exceeded || !r.Prune {
		return nil
	}
	problem := fmt.Errorf("this run would delete %s of the set's %d; if that is meant, pass --max-prune %d", finding.Plural(count, "object"), r.shardSize, count)
	switch {
	case r.ShowChanges:
	case r.Isolate:
		for _, s := range where(r.stale, (*stale).goes) {
			s.action, s.message = Kept, overPruneLimit
		}
	default:
		return fmt.Errorf("%w; nothing was written", problem)
	}
	r.warn(problem.Error())
	return nil
}

// prune deletes in the reverse order of applying. It judges each object anew, since time has passed.
func (r *run) prune(ctx context.Context) error {
	r.spareAfterFailures()
	r.forgetLiveState(ctx)
	going := where(r.stale, (*stale).goes)
	if err := r.protect(ctx, going, false); err != nil {
		return err
	}
	going = where(going, (*stale).goes)
	done := r.counter("deleting", len(going))
	for len(going) > 0 && ctx.Err() == nil {
		stage := where(going, func(s *stale) bool { return s.id.Stage() == going[0].id.Stage() })
		kube.Each(stage, func(s *stale) {
			defer done()
			if err := r.remove(ctx, s); err != nil {
				s.action, s.message = Failed, err.Error()
			}
		})
		keepBehindWebhooks(r.stale)
		going = where(going[len(stage):], (*stale).goes)
	}
	r.letGoOfHandedOver(ctx)
	r.unshare(ctx, where(r.stale, func(s *stale) bool { return s.unshares }))
	for _, s := range r.stale {
		r.departed[s.id] = s.done
	}
	return context.Cause(ctx)
}

// spareAfterFailures keeps what an object that failed to apply may have been meant to take the place of.
func (r *run) spareAfterFailures() {
	failed, blamed := map[string]bool{}, r.policiesInTheWay()
	for _, s := range where(r.steps, (*step).failed) {
		failed[Owner(s.Source)] = true
	}
	for _, s := range where(r.stale, (*stale).goes) {
		if (failed[Owner(s.source())] || len(failed) > 0 && !r.Isolate) && !blamed[s.source()] {
			s.action, s.message = Kept, "nothing is pruned after a failure"
		}
	}
}

// mostDeleteAttempts bounds the tries on an object that others keep changing.
const mostDeleteAttempts = 5

// remove deletes the version that was judged, so an object that has changed is judged again.
func (r *run) remove(ctx context.Context, s *stale) error {
	for attempt := 1; ; attempt++ {
		err := r.delete(ctx, s.resource, s.live)
		if !apierrors.IsConflict(err) || attempt == mostDeleteAttempts {
			s.done = err == nil
			return err
		}
		current, err := r.client.GetMetadata(ctx, s.resource, s.id.Namespace, s.id.Name)
		if err != nil || current == nil {
			s.done = err == nil
			return err
		}
		hasLeft := !isGenerated(current) || current.Labels[partOfLabel] != s.live.Labels[partOfLabel]
		s.live = current
		reason, err := r.protection(ctx, s)
		if hasLeft {
			reason = "it has left the set"
		}
		if reason != "" || err != nil {
			r.keep(s, reason)
			return err
		}
	}
}
