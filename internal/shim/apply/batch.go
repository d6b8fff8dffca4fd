package apply

import (
	"context"
	"fmt"
	"slices"

	"precast.dev/precast/internal/finding"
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
	earlier := r.earlierBatches(restarts)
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
			b.set(s.change, "metadata", "labels", batchLabel)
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

// earlierBatches returns the workloads that an earlier run gave one of these changes.
// Without waiting for them, each rerun of a bad change would break one batch more.
func (r *run) earlierBatches(restarts []*step) []*step {
	changes := map[string]bool{}
	for _, s := range restarts {
		changes[s.change] = true
	}
	return where(r.steps, func(s *step) bool {
		return s.action == Unchanged && s.Live != nil && changes[s.Live.Labels[batchLabel]]
	})
}

func (r *run) gate(ctx context.Context, batch []*step, left int) error {
	if err := r.awaitReady(ctx, where(batch, func(s *step) bool { return !s.action.isFailure() })); err != nil {
		return err
	}
	if bad := where(batch, func(s *step) bool { return s.action.isFailure() }); len(bad) > 0 {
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
