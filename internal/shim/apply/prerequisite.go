package apply

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Prerequisite holds a write or a deletion back until workloads of the stream are ready. A policy's Check sets it.
type Prerequisite struct {
	Workloads []*Step
	// Why completes the sentence "held back until the workloads are ready, since".
	Why string
}

// unmet returns the message for an object that stays held back, or "". A nil Prerequisite is met.
func (p *Prerequisite) unmet() string {
	if p == nil {
		return ""
	}
	if late := Where(p.Workloads, func(s *Step) bool { return s.Action.IsFailure() }); len(late) > 0 {
		return fmt.Sprintf("held back until %s is ready, since %s; mend that, and apply again", Names(late), p.Why)
	}
	return ""
}

// isolatedPatience bounds the wait under Isolate, where one workload must not stall the others, and the next run looks again.
const isolatedPatience = 30 * time.Second

// writeHeldBack waits for the workloads that steps and deletions require. It then writes those steps, and holds back what must still wait.
func (x *Executor) writeHeldBack(ctx context.Context, done func()) error {
	held := Where(x.Steps, func(s *Step) bool { return s.Pending() && s.Requires != nil })
	deletions := Where(x.Deletions(), func(r *Removal) bool { return r.Requires != nil })
	isRequired := map[*Step]bool{}
	require := func(p *Prerequisite) {
		for _, workload := range p.Workloads {
			isRequired[workload] = !workload.Action.IsFailure()
		}
	}
	for _, s := range held {
		require(s.Requires)
	}
	for _, r := range deletions {
		require(r.Requires)
	}
	workloads := Where(x.Steps, func(s *Step) bool { return isRequired[s] })
	if err := x.await(ctx, x.readinessProbes(workloads), x.patienceFor(workloads)); err != nil {
		return err
	}
	for _, r := range deletions {
		if message := r.Requires.unmet(); message != "" {
			r.Keep("%s", message)
		}
	}
	for _, s := range held {
		if message := s.Requires.unmet(); message != "" {
			s.Fail("%s", message)
		} else {
			x.writeStep(ctx, s)
		}
		done()
	}
	return context.Cause(ctx)
}

func (x *Executor) patienceFor(workloads []*Step) time.Duration {
	switch {
	case !x.Isolate:
		return x.Timeout
	case slices.ContainsFunc(workloads, func(s *Step) bool { return s.Done }):
		return min(x.Timeout, isolatedPatience)
	}
	return 0
}
