package apply

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

// The defaults of Options.MaxRestarts and Options.BatchSize.
const (
	DefaultMaxRestarts = 50
	DefaultBatchSize   = 25
)

func (s *step) restarts() bool {
	return s.action == Restarted || s.action == Replaced && s.isWorkload()
}

// restart writes the steps that restart pods: at once if they are few, or else in batches that must each become ready.
func (r *run) restart(ctx context.Context, restarts []*step, writeAll func([]*step)) error {
	if len(restarts) == 0 {
		return nil
	}
	goal := r.workloadsDigest()
	earlier := r.earlierBatches(restarts, goal)
	size, most := DefaultBatchSize, DefaultMaxRestarts
	if r.BatchSize != nil {
		size, most = *r.BatchSize, min(most, *r.BatchSize)
	}
	if r.MaxRestarts != nil {
		most = *r.MaxRestarts
	}
	// A change that began in batches goes on so, however few are left, unless the user says otherwise.
	if len(restarts) <= most && (len(earlier) == 0 || r.MaxRestarts != nil && len(restarts)+len(earlier) <= most) {
		writeAll(restarts)
		return nil
	}
	left := len(restarts)
	if err := r.gate(ctx, earlier, left); err != nil {
		return err
	}
	for batch := range slices.Chunk(restarts, size) {
		for _, s := range batch {
			b := parseBody(s.body)
			b.set(s.change+"."+goal, "metadata", "labels", batchLabel)
			s.body = b.json()
		}
		writeAll(batch)
		left -= len(batch)
		if err := r.gate(ctx, batch, left); err != nil {
			return err
		}
	}
	return nil
}

// workloadsDigest is equal on a rerun, also of a change that gives each workload other values.
func (r *run) workloadsDigest() string {
	hash := sha256.New()
	for _, s := range where(r.steps, (*step).isWorkload) {
		hash.Write(s.JSON)
	}
	return shortDigest(hash.Sum(nil))
}

// earlierBatches returns the workloads that an earlier run gave one of these changes, or restarted for the same goal.
// Without waiting for them, each rerun of a bad change would break one batch more.
func (r *run) earlierBatches(restarts []*step, goal string) []*step {
	changes := map[string]bool{}
	for _, s := range restarts {
		changes[s.change] = true
	}
	return where(r.steps, func(s *step) bool {
		if s.action != Unchanged || s.Live == nil {
			return false
		}
		change, itsGoal, _ := strings.Cut(s.Live.Labels[batchLabel], ".")
		return changes[change] || itsGoal == goal
	})
}

func (r *run) gate(ctx context.Context, batch []*step, left int) error {
	if err := r.awaitReady(ctx, where(batch, func(s *step) bool { return !s.action.IsFailure() })); err != nil {
		return err
	}
	if bad := where(batch, func(s *step) bool { return s.action.IsFailure() }); len(bad) > 0 {
		return fmt.Errorf("stopped at a bad batch, in which %s did not become ready; %s not restarted", namesOf(bad), finding.Plural(left, "more workload"))
	}
	return nil
}

func namesOf(steps []*step) string {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.id.String()
	}
	return finding.Enumerate(names)
}
