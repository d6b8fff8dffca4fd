package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"precast.dev/precast/internal/model/kinds"
)

// unfinished is what earlier runs have left of their rollouts, whatever the stream has become since.
type unfinished struct {
	// stuck are the workloads that a batch restarted, that have not come up since, and that this run leaves as they are.
	stuck []*probe
	// isMended says that this run restarts such a workload, as a revert or a fix does.
	isMended bool
}

// WasBatched reports whether an earlier run has written the object in a batch.
func (s *Step) WasBatched() bool { return s.liveMark().change != "" }

// lastBatches returns the batch at which each earlier rollout ended. Those before it have passed their gates,
// so a run need not read the whole fleet to find what is stuck.
func (c *ChangeSet) lastBatches() []*Step {
	batched := Where(c.Steps, func(s *Step) bool { return s.WasBatched() && (s.Action == Unchanged || s.Action.IsWrite()) })
	least := map[string]int{}
	for _, s := range batched {
		mark := s.liveMark()
		if left, known := least[mark.goal]; !known || mark.left < left {
			least[mark.goal] = mark.left
		}
	}
	return Where(batched, func(s *Step) bool { mark := s.liveMark(); return mark.left == least[mark.goal] })
}

// findUnfinished looks once, before any write.
func (x *Executor) findUnfinished(ctx context.Context) error {
	probes := Where(gateProbes(x.lastBatches()), func(p *probe) bool {
		d := p.dependent()
		return (p.index != itself || kinds.RestartsPods(p.step.ID)) && d.Unseen == "" && d.Idle == "" && !p.wasDown()
	})
	err := x.look(ctx, probes, func(p *probe, live *unstructured.Unstructured) {
		p.judge(live)
		verdict, _ := readiness(live)
		neverCameUp := live != nil && verdict != status.CurrentStatus && !hasRolledOut(live)
		// A workload that is about to be restarted is behind as a matter of course.
		p.isStuck = neverCameUp || !p.step.restarts() && (live == nil || p.isBehind)
	})
	for _, p := range Where(probes, func(p *probe) bool { return p.isStuck }) {
		if p.step.restarts() {
			x.isMended = true
		} else {
			x.stuck = append(x.stuck, p)
		}
	}
	return err
}

// wasDown reports whether the workload was down before its last batch.
func (p *probe) wasDown() bool { return p.step.liveMark().down&p.bit() != 0 }

// stuckBefore returns what is stuck in the waves before one.
func (u *unfinished) stuckBefore(wave int) []*probe {
	return Where(u.stuck, func(p *probe) bool { return p.step.Traits.Wave > 0 && p.step.Traits.Wave < wave })
}

// awaitStuck fails the steps that stay stuck, or a rerun of a bad last batch would find nothing to do, and succeed.
func (x *Executor) awaitStuck(ctx context.Context) error {
	probes := Where(x.stuck, func(p *probe) bool { return !p.step.Action.IsFailure() && !p.needsOperatorRestart() })
	x.stuck = nil
	err := x.await(ctx, probes, x.patienceFor(nil))
	for _, p := range Where(probes, func(p *probe) bool { return p.problem != "" }) {
		x.remark("these have not become ready since an earlier run restarted them", p)
	}
	return err
}
