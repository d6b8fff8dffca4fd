package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

func (x *Executor) wait(ctx context.Context) error {
	deadline := time.Now().Add(x.Timeout)
	steps := Where(x.Steps, func(s *Step) bool { return s.Done && !s.Action.IsFailure() || s.Action == Unchanged })
	if err := x.awaitAll(ctx, x.readinessProbes(steps)); err != nil {
		return err
	}
	if err := x.awaitEffects(ctx, steps, deadline); err != nil {
		return err
	}
	return x.lateness()
}

func (x *Executor) awaitEffects(ctx context.Context, steps []*Step, deadline time.Time) error {
	for _, policy := range Where(x.Policies, func(p Policy) bool { return p.NotInEffect != nil }) {
		for _, s := range steps {
			if err := x.awaitEffect(ctx, policy, s, deadline); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitEffect polls until a step has taken effect. If that is not in time, the step becomes NotReady.
func (x *Executor) awaitEffect(ctx context.Context, policy Policy, s *Step, deadline time.Time) error {
	for {
		reason, err := policy.NotInEffect(ctx, x, s)
		if reason == "" || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			s.Outcome = because(report.NotReady, "%s", reason)
			return nil
		}
		if err := x.pause(ctx, []*probe{{step: s, index: itself}}, min(kube.PollInterval, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// readinessProbes looks at each object that has a readiness of its own, and at each dependent that can be seen.
func (x *Executor) readinessProbes(steps []*Step) (probes []*probe) {
	for _, s := range steps {
		if kinds.HasReadiness(s.ID) && s.annotate == nil {
			probes = append(probes, &probe{step: s, index: itself})
		}
		for _, p := range dependentProbes(s) {
			if unseen := p.dependent().Unseen; unseen != "" {
				x.remark("nothing is known of what "+unseen, p)
			} else {
				probes = append(probes, p)
			}
		}
	}
	return probes
}

// awaitAll fails unless every probe becomes ready in time.
func (x *Executor) awaitAll(ctx context.Context, probes []*probe) error {
	if err := x.await(ctx, probes, x.Timeout); err != nil {
		return err
	}
	return x.lateness()
}

func (x *Executor) lateness() error {
	if late := Where(x.Steps, func(s *Step) bool { return s.Action == report.NotReady }); len(late) > 0 {
		return fmt.Errorf("not ready within %s: %s", x.Timeout, Names(late))
	}
	return nil
}

// await polls until the probes are ready. The steps of those that fail, or are not ready in time, become NotReady.
func (x *Executor) await(ctx context.Context, probes []*probe, timeout time.Duration) (err error) {
	for _, p := range probes {
		if p.template, err = x.readWorkloadRef(ctx, p.step); err != nil {
			return err
		}
	}
	done, mayRestart := x.counter("waiting", len(probes)), x.RestartOperator
	for deadline, pause := time.Now().Add(timeout), kube.PollInterval; len(probes) > 0; pause = min(2*time.Second, pause*3/2) {
		isLast := !time.Now().Before(deadline)
		if err := x.look(ctx, probes, (*probe).judge); err != nil {
			return err
		}
		if mayRestart && slices.ContainsFunc(probes, (*probe).needsOperatorRestart) {
			if err := x.restartOperators(ctx); err != nil {
				return err
			}
			mayRestart = false
		}
		probes = Where(probes, func(p *probe) bool {
			isOver := p.isSettled || isLast || p.needsOperatorRestart() && !x.RestartOperator && !x.wroteLast && x.Verb != VerbStatus
			if isOver {
				p.conclude()
				done()
			}
			return !isOver
		})
		if err := x.pause(ctx, probes, min(pause, time.Until(deadline))); err != nil {
			return err
		}
	}
	return nil
}

func (p *probe) needsOperatorRestart() bool { return p.isBehind && p.dependent().Deferred != "" }

// conclude gives a probe's problem to its step, beside those of the step's other probes.
func (p *probe) conclude() {
	if p.problem != "" && p.step.Action == report.NotReady {
		p.step.Message += "; " + p.problem
	} else if p.problem != "" {
		p.step.Outcome = because(report.NotReady, "%s", p.problem)
	}
}

// pause prepares the next poll, if any probe is still waiting.
func (x *Executor) pause(ctx context.Context, waiting []*probe, duration time.Duration) error {
	if len(waiting) == 0 {
		return nil
	} else if x.Superseded != nil && x.Superseded() {
		return ErrSuperseded
	}
	if err := kube.Sleep(ctx, duration); err != nil || !slices.ContainsFunc(waiting, func(p *probe) bool { return p.workload() == nil }) {
		return err
	}
	return x.findDependentsAgain(ctx)
}

func (x *Executor) restartOperators(ctx context.Context) error {
	for _, policy := range Where(x.Policies, func(p Policy) bool { return p.RestartOperator != nil }) {
		if err := policy.RestartOperator(ctx, x); err != nil {
			return err
		}
	}
	return nil
}
