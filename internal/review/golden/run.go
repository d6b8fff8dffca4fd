package golden

import (
	"fmt"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/pipeline/load"
)

// Outcome is how one case went.
type Outcome struct {
	Case        Case
	Differences []Difference
	Updated     bool
	// Err says why the case could not be compared or updated.
	Err error
}

// Failed reports whether the case needs attention.
func (o Outcome) Failed() bool { return o.Err != nil || len(o.Differences) > 0 && !o.Updated }

// Run compares every case, and with update rewrites those that differ.
func Run(cases []Case, update bool, opts load.Options) []Outcome {
	return parallel.Map(cases, func(c Case) Outcome {
		outcome := Outcome{Case: c}
		if !isFolder(c.input()) {
			outcome.Err = fmt.Errorf("%s is missing: restore it, or remove %s", c.input(), c.expected())
			return outcome
		}
		if !c.expectsOnlyVerdicts() {
			result := c.render(opts)
			outcome.Differences, outcome.Err = c.Compare(result)
			if update && outcome.Failed() {
				outcome.Err = c.Update(result)
				outcome.Updated = outcome.Err == nil
			}
		}
		if outcome.Err == nil && c.expectsVerdicts() {
			outcome.Err = c.runVerdicts(&outcome, update, opts)
		}
		return outcome
	})
}

type status string

const (
	passed  status = "passed"
	failed  status = "failed"
	updated status = "updated"
)

func (o Outcome) status() status {
	switch {
	case o.Failed():
		return failed
	case o.Updated:
		return updated
	}
	return passed
}

type tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Updated int `json:"updated"`
}

func count(outcomes []Outcome) tally {
	counts := map[status]int{}
	for _, o := range outcomes {
		counts[o.status()]++
	}
	return tally{Passed: counts[passed], Failed: counts[failed], Updated: counts[updated]}
}

func (t tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed)
	if t.Updated > 0 {
		text += fmt.Sprintf(", %d updated", t.Updated)
	}
	return text
}
