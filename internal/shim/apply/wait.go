package apply

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

func (x *Executor) wait(ctx context.Context) error {
	applied := Where(x.Steps, func(s *Step) bool { return kinds.HasReadiness(s.ID) && (s.Done || s.Action == Unchanged) })
	if err := x.awaitReady(ctx, applied, x.Timeout); err != nil {
		return err
	}
	if late := Where(applied, func(s *Step) bool { return s.Action == report.NotReady }); len(late) > 0 {
		return fmt.Errorf("not ready within %s: %s", x.Timeout, Names(late))
	}
	return nil
}

// awaitReady polls until the steps are ready. Those that fail, or are not ready in time, become NotReady.
func (x *Executor) awaitReady(ctx context.Context, steps []*Step, timeout time.Duration) error {
	done := x.counter("waiting", len(steps))
	for deadline, pause := time.Now().Add(timeout), kube.PollInterval; len(steps) > 0; pause = min(2*time.Second, pause*3/2) {
		isLast, probes := !time.Now().Before(deadline), make([]*Located, len(steps))
		for i, s := range steps {
			probes[i] = &Located{Item: s.Item}
		}
		err := visitLive(ctx, x.Client, probes, func(probe *Located, live *unstructured.Unstructured) {
			switch verdict, reason := readiness(live); {
			case verdict == status.CurrentStatus:
				probe.Problem.Action = report.Ready
				done()
			case verdict == status.FailedStatus || isLast:
				probe.Problem = because(report.NotReady, "%s", reason)
			}
		})
		var waiting []*Step
		for i, s := range steps {
			if seen := probes[i].Problem; seen.Action.IsFailure() {
				s.Outcome = seen
			} else if seen.Action != report.Ready {
				waiting = append(waiting, s)
			}
		}
		if steps = waiting; err == nil && len(steps) > 0 {
			err = kube.Sleep(ctx, min(pause, time.Until(deadline)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
