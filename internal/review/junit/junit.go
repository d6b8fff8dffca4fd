// Package junit writes the XML that CI systems show as test results.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"

	"precast.dev/precast/internal/model/finding"
)

// Format is the name that --format knows it by.
const Format finding.Format = "junit"

// Suite is a named group of cases.
type Suite struct {
	Name  string `xml:"name,attr"`
	Cases []Case `xml:"testcase"`
}

// Case is one test. It has passed unless Failure, Error or Skipped is set.
type Case struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	File    string   `xml:"file,attr,omitempty"`
	Line    int      `xml:"line,attr,omitempty"`
	Failure *Problem `xml:"failure"`
	Error   *Problem `xml:"error"`
	Skipped *Problem `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

// Problem is why a case did not pass, in a line and in full.
type Problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type countedSuite struct {
	Suite
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr,omitempty"`
}

func counted(s Suite) countedSuite {
	suite := countedSuite{Suite: s, Tests: len(s.Cases)}
	for _, c := range s.Cases {
		switch {
		case c.Error != nil:
			suite.Errors++
		case c.Failure != nil:
			suite.Failures++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	return suite
}

// Write writes one document.
func Write(w io.Writer, suites ...Suite) error {
	var report struct {
		XMLName xml.Name       `xml:"testsuites"`
		Suites  []countedSuite `xml:"testsuite"`
	}
	for _, s := range suites {
		report.Suites = append(report.Suites, counted(s))
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
