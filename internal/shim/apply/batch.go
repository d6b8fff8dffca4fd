package apply

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// change is equal for steps that restart their pods for the same new values, and empty for a step that restarts none.
func (s *Step) change() string {
	if s.Change == "" && s.Diff.Preview != nil {
		return s.Diff.Preview.Restart
	}
	return s.Change
}

func (s *Step) restarts() bool { return s.Action.IsWrite() && s.change() != "" }

// Schedule is the order in which a plan restarts pods.
type Schedule struct {
	// Earlier are the steps that an earlier run gave the same change. They must be ready before anything else is restarted,
	// or each rerun of a bad change would break one batch more.
	Earlier []*Step
	// AtOnce are too few to need batches, and in no wave.
	AtOnce []*Step
	// Batches must each become ready before the next is written. No batch spans two waves.
	Batches [][]*Step

	goal string
}

// Schedule orders those of some steps that restart pods.
func (c *ChangeSet) Schedule(steps []*Step) (schedule Schedule) {
	restarts := Where(steps, (*Step).restarts)
	if len(restarts) == 0 {
		return schedule
	}
	schedule.goal = c.goal()
	earlier := c.earlierBatches(restarts, schedule.goal)
	pending, begun := byWave(restarts), byWave(earlier)
	size, most := c.batchLimits()
	for _, wave := range slices.Sorted(maps.Keys(pending)) {
		count, done := len(pending[wave]), len(begun[wave])
		// A change that began in batches goes on so, however few are left, unless the user says otherwise.
		switch areFew := count <= most && (done == 0 || c.MaxRestarts != nil && count+done <= most); {
		case areFew && wave == 0:
			schedule.AtOnce = pending[wave]
		case areFew:
			schedule.Batches = append(schedule.Batches, pending[wave])
		default:
			schedule.Batches = slices.AppendSeq(schedule.Batches, slices.Chunk(pending[wave], size))
		}
	}
	if len(schedule.Batches) > 0 {
		schedule.Earlier = earlier
	}
	return schedule
}

func (o *Options) batchLimits() (size, most int) {
	size, most = DefaultBatchSize, DefaultMaxRestarts
	if o.BatchSize != nil {
		size, most = *o.BatchSize, min(most, *o.BatchSize)
	}
	if o.MaxRestarts != nil {
		most = *o.MaxRestarts
	}
	return size, most
}

func byWave(steps []*Step) map[int][]*Step {
	waves := map[int][]*Step{}
	for _, s := range steps {
		waves[s.Traits.Wave] = append(waves[s.Traits.Wave], s)
	}
	return waves
}

// goal is equal on a rerun, also of a change that gives each workload other values.
func (c *ChangeSet) goal() string {
	hash := sha256.New()
	for _, s := range c.Steps {
		if kinds.RestartsPods(s.ID) {
			hash.Write(s.JSON)
		} else if len(s.Dependents) > 0 {
			hash.Write([]byte(s.Annotation(object.OriginalAnnotation))) // It has a digest of each value that the render wrote on the object.
		}
	}
	return kube.Digest(hash.Sum(nil))
}

// earlierBatches returns the steps that an earlier run gave one of these changes, or restarted for the same goal.
func (c *ChangeSet) earlierBatches(restarts []*Step, goal string) []*Step {
	changes := map[string]bool{}
	for _, s := range restarts {
		changes[s.change()] = true
	}
	return Where(c.Steps, func(s *Step) bool {
		mark := s.liveMark()
		return (s.Action == Unchanged || s.Action == Updated) && !s.restarts() && (changes[mark.change] || mark.goal == goal || c.Goals[mark.goal])
	})
}

// batchMark is the value of batchLabel: what an object got in a batch.
type batchMark struct {
	change, goal string
	// down has a bit for each of the step's workloads that was down before, so that a rerun does not blame the change for it.
	down uint64
	// left counts the restarts that were still to come after the batch.
	left int
}

func (m batchMark) String() string {
	return fmt.Sprintf("%s.%s.%d.%d", m.change, m.goal, m.down, m.left)
}

func (s *Step) liveMark() (m batchMark) {
	if s.Live == nil {
		return m
	}
	var rest string
	m.change, rest, _ = strings.Cut(cmp.Or(s.Live.Labels[batchLabel], s.Live.Annotations[batchLabel]), ".")
	if m.goal, rest, _ = strings.Cut(rest, "."); rest != "" {
		_, _ = fmt.Sscanf(rest, "%d.%d", &m.down, &m.left) // The mark of an earlier release lacks them.
	}
	return m
}

// setMark uses a label on a workload, whose generation an annotation would raise, and an annotation on
// any other object, whose labels an operator may select by.
func (s *Step) setMark(m batchMark) {
	field := "annotations"
	if kinds.RestartsPods(s.ID) {
		field = "labels"
	}
	s.editBody(func(b kube.Body) { b.Set(m.String(), "metadata", field, batchLabel) })
}

// keepMark carries the mark over an update that restarts nothing, which would otherwise let a rerun past a bad batch.
func (s *Step) keepMark() {
	if mark := s.liveMark(); mark.change != "" && s.Diff.Body != nil && !s.restarts() {
		s.setMark(mark)
	}
}
