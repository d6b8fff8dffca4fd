package golden

import (
	"fmt"
	"io"
	"strings"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/parallel"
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
func Run(cases []Case, update bool) []Outcome {
	return parallel.Map(cases, func(c Case) Outcome {
		outcome := Outcome{Case: c}
		outcome.Differences, outcome.Err = c.Compare()
		if update {
			outcome.Updated = outcome.Failed()
			outcome.Err = c.Update()
		}
		return outcome
	})
}

// WriteText writes the outcomes for people.
func WriteText(w io.Writer, outcomes []Outcome) error {
	var text strings.Builder
	failed := 0
	for _, o := range outcomes {
		switch {
		case o.Failed():
			failed++
			fmt.Fprintf(&text, "FAIL    %s\n", o.Case)
		case o.Updated:
			fmt.Fprintf(&text, "updated %s\n", o.Case)
		default:
			fmt.Fprintf(&text, "ok      %s\n", o.Case)
		}
		if o.Err != nil {
			fmt.Fprintf(&text, "  %v\n", o.Err)
		}
		for _, d := range o.Differences {
			fmt.Fprintf(&text, "  %s %s\n", d.Verdict, finding.Printable(d.Subject))
			for _, detail := range d.Details {
				fmt.Fprintf(&text, "    %s\n", detail)
			}
		}
	}
	fmt.Fprintf(&text, "%d passed, %d failed\n", len(outcomes)-failed, failed)
	_, err := io.WriteString(w, text.String())
	return err
}
