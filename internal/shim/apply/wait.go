package apply

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"precast.dev/precast/internal/shim/kube"
)

const pollInterval = 200 * time.Millisecond

// hasStatus is false for kinds that are ready once they exist.
func (s *step) hasStatus() bool {
	return s.Group != rbacGroup && !s.Is("", "ConfigMap") && !s.Is("", "Secret") && !s.Is("", "ServiceAccount")
}

func (r *run) wait(ctx context.Context) error {
	applied := where(r.steps, func(s *step) bool { return s.hasStatus() && (s.done || s.action == Unchanged) })
	if err := r.awaitReady(ctx, applied); err != nil {
		return err
	}
	if late := where(applied, func(s *step) bool { return s.action == NotReady }); len(late) > 0 {
		return fmt.Errorf("not ready within %s: %s", r.Timeout, namesOf(late))
	}
	return nil
}

// awaitReady polls until the steps are ready. Those that fail, or are not ready in time, become NotReady.
func (r *run) awaitReady(ctx context.Context, steps []*step) error {
	done := r.counter("waiting", len(steps))
	for deadline, pause := time.Now().Add(r.Timeout), pollInterval; len(steps) > 0; pause = min(2*time.Second, pause*3/2) {
		isLast := !time.Now().Before(deadline)
		err := r.visitLive(ctx, steps, func(s *step, live *unstructured.Unstructured) {
			switch verdict, reason := readiness(live); {
			case verdict == status.CurrentStatus:
				s.ready = true
				done()
			case verdict == status.FailedStatus || isLast:
				s.set(NotReady, "%s", reason)
			}
		})
		if err != nil {
			return err
		}
		if steps = where(steps, func(s *step) bool { return !s.ready && !s.action.IsFailure() }); len(steps) > 0 {
			if err := kube.Sleep(ctx, min(pause, time.Until(deadline))); err != nil {
				return err
			}
		}
	}
	return nil
}

func readiness(live *unstructured.Unstructured) (verdict status.Status, reason string) {
	if live == nil {
		return status.FailedStatus, "it was deleted"
	}
	result, err := status.Compute(live)
	if err != nil {
		return status.UnknownStatus, err.Error()
	}
	return result.Status, result.Message
}
