package apply

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/shim/kube"
)

func (s *Step) restarts() bool {
	return s.Action.IsWrite() && s.Diff.Preview != nil && s.Diff.Preview.Restart != ""
}

// restart writes the steps that restart pods: at once if they are few, or else in batches that must each become ready.
func (x *Executor) restart(ctx context.Context, restarts []*Step, writeAll func([]*Step)) error {
	if len(restarts) == 0 {
		return nil
	}
	goal := x.workloadsDigest()
	earlier := x.earlierBatches(restarts, goal)
	size, most := DefaultBatchSize, DefaultMaxRestarts
	if x.BatchSize != nil {
		size, most = *x.BatchSize, min(most, *x.BatchSize)
	}
	if x.MaxRestarts != nil {
		most = *x.MaxRestarts
	}
	// A change that began in batches goes on so, however few are left, unless the user says otherwise.
	if len(restarts) <= most && (len(earlier) == 0 || x.MaxRestarts != nil && len(restarts)+len(earlier) <= most) {
		writeAll(restarts)
		return nil
	}
	left := len(restarts)
	if err := x.gate(ctx, earlier, left); err != nil {
		return err
	}
	for batch := range slices.Chunk(restarts, size) {
		for _, s := range batch {
			s.editBody(func(b kube.Body) { b.Set(s.Diff.Preview.Restart+"."+goal, "metadata", "labels", batchLabel) })
		}
		writeAll(batch)
		left -= len(batch)
		if err := x.gate(ctx, batch, left); err != nil {
			return err
		}
	}
	return nil
}

// workloadsDigest is equal on a rerun, also of a change that gives each workload other values.
func (c *ChangeSet) workloadsDigest() string {
	hash := sha256.New()
	for _, s := range Where(c.Steps, func(s *Step) bool { return kinds.RestartsPods(s.ID) }) {
		hash.Write(s.JSON)
	}
	return kube.Digest(hash.Sum(nil))
}

// earlierBatches returns the workloads that an earlier run gave one of these changes, or restarted for the same goal.
// Without waiting for them, each rerun of a bad change would break one batch more.
func (c *ChangeSet) earlierBatches(restarts []*Step, goal string) []*Step {
	changes := map[string]bool{}
	for _, s := range restarts {
		changes[s.Diff.Preview.Restart] = true
	}
	return Where(c.Steps, func(s *Step) bool {
		if s.Action != Unchanged || s.Live == nil {
			return false
		}
		change, itsGoal, _ := strings.Cut(s.Live.Labels[batchLabel], ".")
		return changes[change] || itsGoal == goal
	})
}

// gate fails unless all of a batch becomes ready.
func (x *Executor) gate(ctx context.Context, batch []*Step, left int) error {
	if err := x.awaitReady(ctx, Where(batch, func(s *Step) bool { return !s.Action.IsFailure() }), x.Timeout); err != nil {
		return err
	}
	if bad := Where(batch, func(s *Step) bool { return s.Action.IsFailure() }); len(bad) > 0 {
		return fmt.Errorf("stopped at a bad batch, in which %s did not become ready; %s not restarted", Names(bad), finding.Plural(left, "more workload"))
	}
	return nil
}
