package apply

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/kube"
)

// restart writes the steps that restart pods, wave by wave and batch by batch.
func (x *Executor) restart(ctx context.Context, restarts []*Step, writeAll func([]*Step)) error {
	schedule := x.Schedule(restarts)
	if x.Goals != nil && len(schedule.Batches) > 0 {
		x.Goals[schedule.goal] = true
	}
	writeAll(schedule.AtOnce)
	left := 0
	for _, batch := range schedule.Batches {
		left += len(batch)
	}
	if err := x.gateEarlier(ctx, schedule.Earlier, left); err != nil {
		return err
	}
	unapplied := Where(x.Steps, func(s *Step) bool { return s.Traits.Wave > 0 && (s.Action == Failed || s.Action == Conflicted) })
	for _, batch := range schedule.Batches {
		if before := Where(unapplied, func(s *Step) bool { return s.Traits.Wave < batch[0].Traits.Wave }); len(before) > 0 {
			return fmt.Errorf("stopped before wave %d, since %s could not be applied; %s not restarted",
				batch[0].Traits.Wave, Names(before), finding.Plural(left, "more workload"))
		}
		if err := x.gate(ctx, x.stuckBefore(batch[0].Traits.Wave), nil, left); err != nil {
			return err
		}
		down, err := x.findDown(ctx, batch)
		if err != nil {
			return err
		}
		left -= len(batch)
		for _, s := range batch {
			s.setMark(batchMark{s.change(), schedule.goal, down[s], left})
		}
		writeAll(batch)
		if err := x.gate(ctx, gateProbes(batch), down, left); err != nil {
			return err
		}
	}
	return nil
}

// writeLast writes what takes effect everywhere at once. It too waits for the batches of an earlier run.
func (x *Executor) writeLast(ctx context.Context, done func()) error {
	last := Where(x.Steps, func(s *Step) bool { return s.Last && s.Pending() })
	if len(last) == 0 {
		return nil
	}
	if err := x.gateEarlier(ctx, x.earlierBatches(nil, x.goal()), 0); err != nil {
		return err
	}
	if err := x.gate(ctx, x.stuck, nil, 0); err != nil {
		return err
	}
	if err := x.writePhase(ctx, last, done); err != nil {
		return err
	}
	x.wroteLast = true
	return x.findDependentsAgain(ctx)
}

// findDown returns, as in batchMark, the workloads of a batch that are down before it is written. One that an earlier
// batch has broken is not among them: the next change must mend it, or a second bad change would pass the first wave.
func (x *Executor) findDown(ctx context.Context, batch []*Step) (map[*Step]uint64, error) {
	probes := Where(gateProbes(batch), func(p *probe) bool { return p.workload() != nil })
	err := x.look(ctx, probes, func(p *probe, live *unstructured.Unstructured) {
		wasHealthy := p.step.WasBatched() && !p.wasDown()
		p.isSettled = isDown(live) && (!wasHealthy || hasRolledOut(live))
	})
	down := map[*Step]uint64{}
	for _, p := range Where(probes, func(p *probe) bool { return p.isSettled }) {
		down[p.step] |= p.bit()
	}
	return down, err
}

// gateEarlier waits for the batches that have this run's change already. A revert finds that on all that the bad change
// has not reached, and must not be held up by one of those that has gone down for another reason.
func (x *Executor) gateEarlier(ctx context.Context, earlier []*Step, left int) error {
	if x.isMended {
		return x.gate(ctx, Where(x.stuck, func(p *probe) bool { return slices.Contains(earlier, p.step) }), nil, left)
	}
	down := map[*Step]uint64{}
	for _, s := range earlier {
		down[s] = s.liveMark().down
	}
	return x.gate(ctx, gateProbes(earlier), down, left)
}

// gate fails unless all of a batch becomes ready, except what was down before or cannot be waited for.
func (x *Executor) gate(ctx context.Context, batch []*probe, down map[*Step]uint64, left int) error {
	var awaited []*probe
	for _, p := range Where(batch, func(p *probe) bool { return !p.step.Action.IsFailure() && p.step.Action != Skipped }) {
		switch d := p.dependent(); {
		case down[p.step]&p.bit() != 0:
			x.remark("did not wait for what was down before the change", p)
		case d.Unseen != "" || d.Idle != "":
			x.remark("did not wait for what "+cmp.Or(d.Unseen, d.Idle), p)
		case d.Deferred != "" && !x.RestartOperator && (p.step.Traits.Wave == 0 || left == 0):
			// It cannot take the change in this run, and no wave depends on it. reportDependents names it.
		default:
			awaited = append(awaited, p)
		}
	}
	if err := x.await(ctx, awaited, x.Timeout); err != nil {
		return err
	}
	var bad []*Step
	for _, p := range Where(batch, func(p *probe) bool { return p.step.Action.IsFailure() }) {
		bad = append(bad, p.step)
	}
	if len(bad) == 0 {
		return nil
	}
	place := "a bad batch"
	if wave := bad[0].Traits.Wave; wave > 0 {
		place += fmt.Sprintf(" of wave %d", wave)
	}
	return fmt.Errorf("stopped at %s, in which %s did not become ready; %s not restarted",
		place, Names(slices.Compact(bad)), finding.Plural(left, "more workload"))
}

// gateProbes looks at a step's dependents if it has any, and otherwise at the object itself.
func gateProbes(steps []*Step) (probes []*probe) {
	for _, s := range steps {
		if len(s.Dependents) == 0 {
			probes = append(probes, &probe{step: s, index: itself})
		}
		probes = append(probes, dependentProbes(s)...)
	}
	return probes
}

// remark collects the workloads of which one warning is to say the same.
func (x *Executor) remark(text string, p *probe) {
	if x.remarks == nil {
		x.remarks = map[string][]string{}
	}
	x.remarks[text] = append(x.remarks[text], p.String())
}

// warnOfRemarks turns the remarks into warnings.
func (x *Executor) warnOfRemarks() {
	for _, text := range slices.Sorted(maps.Keys(x.remarks)) {
		x.Warn("%s: %s", text, finding.Enumerate(slices.Compact(slices.Sorted(slices.Values(x.remarks[text])))))
	}
}

// reportDependents looks once at the dependents of a run that does not wait. An apply looks only at those that
// would otherwise stay behind unnoticed, and a dry run at all that it would not restart.
func (x *Executor) reportDependents(ctx context.Context) error {
	var probes []*probe
	for _, s := range Where(x.Steps, func(s *Step) bool { return s.Done || s.Action == Unchanged || x.DryRun && s.Action.IsWrite() }) {
		for _, p := range dependentProbes(s) {
			switch d := p.dependent(); {
			case d.Unseen != "" && (x.DryRun || s.Change != ""):
				x.remark("nothing is known of what "+d.Unseen, p)
			case d.Unseen != "":
			case d.Workload == nil && x.DryRun:
				x.remark("these do not exist yet", p)
			case d.Workload == nil:
			case x.DryRun && s.Change != "" && d.Deferred != "":
				x.remark("these would stay behind ("+d.Deferred+")", p)
			case x.DryRun && s.Change == "" || d.Deferred != "":
				probes = append(probes, p)
			}
		}
	}
	if x.RestartOperator && !x.DryRun {
		return x.awaitAll(ctx, probes)
	}
	return x.remarkOn(ctx, probes)
}

// catchUpPatience is how long an operator may take to react to a step that is Last, before a dependent is said to be behind.
const catchUpPatience = 20 * time.Second

func (x *Executor) remarkOn(ctx context.Context, probes []*probe) error {
	isBehind := func(p *probe) bool { return p.isBehind }
	err := x.look(ctx, probes, (*probe).judge)
	for end := time.Now().Add(min(x.Timeout, catchUpPatience)); err == nil && x.wroteLast && slices.ContainsFunc(probes, isBehind) && time.Now().Before(end); {
		err = cmp.Or(kube.Sleep(ctx, time.Second), x.look(ctx, Where(probes, isBehind), (*probe).judge))
	}
	for _, p := range probes {
		if d := p.dependent(); p.isBehind {
			x.remark("these are behind ("+cmp.Or(d.Deferred, "their operator has not applied the last change")+")", p)
		} else if p.problem != "" && x.DryRun {
			x.remark("these are not ready", p)
		}
	}
	return err
}
