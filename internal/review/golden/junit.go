package golden

import (
	"encoding/xml"
	"fmt"
	"io"

	"precast.dev/precast/internal/model/finding"
)

// JUnit is the XML that CI systems show as test results.
const JUnit finding.Format = "junit"

type (
	junitReport struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

func writeJUnit(w io.Writer, outcomes []Outcome) error {
	suite := junitSuite{Name: "precast", Tests: len(outcomes)}
	for _, o := range outcomes {
		c := junitCase{Name: o.Case.name(), Class: suite.Name}
		if o.Err != nil {
			suite.Errors++
			c.Error = &junitProblem{Message: broken.Cause, Text: o.explanation(false)}
		} else if o.Failed() {
			suite.Failures++
			c.Failure = &junitProblem{Message: finding.Plural(len(o.Differences), "difference"), Text: o.explanation(false)}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(junitReport{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
