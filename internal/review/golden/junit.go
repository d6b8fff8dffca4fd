package golden

import (
	"io"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/junit"
)

func writeJUnit(w io.Writer, outcomes []Outcome) error {
	suite := junit.Suite{Name: "precast"}
	for _, o := range outcomes {
		c := junit.Case{Name: o.Case.name(), Class: suite.Name}
		if o.Err != nil {
			c.Error = &junit.Problem{Message: broken.Cause, Text: o.explanation(false)}
		} else if o.Failed() {
			c.Failure = &junit.Problem{Message: finding.Plural(len(o.Differences), "difference"), Text: o.explanation(false)}
		}
		suite.Cases = append(suite.Cases, c)
	}
	return junit.Write(w, suite)
}
