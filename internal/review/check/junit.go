package check

import (
	"cmp"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/review/junit"
)

// suites has one for the inputs as such, and one for each plugin, with a case for each object that it judged.
func (r Result) suites() []junit.Suite {
	inputs := junit.Case{Name: "inputs", Class: "precast"}
	if inputs.Output = described(r.Others); r.Others.Failed() {
		inputs.Error, inputs.Output = &junit.Problem{Message: finding.Plural(r.Others.Count(finding.Error), "error"), Text: inputs.Output}, ""
	}
	suites := []junit.Suite{{Name: inputs.Class, Cases: []junit.Case{inputs}}}
	for _, p := range r.Plugins {
		suite := junit.Suite{Name: p.Name}
		for _, verdict := range p.Verdicts {
			suite.Cases = append(suite.Cases, caseOf(p.Name, verdict))
		}
		if len(suite.Cases) == 0 {
			suite.Cases = []junit.Case{{Name: p.Name, Class: p.Name, Skipped: &junit.Problem{Message: cmp.Or(p.Skipped, "it judged no object")}}}
		}
		suites = append(suites, suite)
	}
	return suites
}

func caseOf(plugin string, verdict generate.Verdict) junit.Case {
	at, findings := finding.At(verdict.Object.Source), findingsOf(verdict).Sorted()
	c := junit.Case{Name: verdict.Object.Describe(), Class: plugin, File: at.File, Line: at.Line}
	if findings.Failed() {
		first := findings[len(findings)-findings.Count(finding.Error)] // Errors come last.
		c.Line, c.Failure = first.Line, &junit.Problem{Message: first.Message, Text: described(findings)}
	} else {
		c.Output = described(findings)
	}
	return c
}

func described(findings finding.List) string {
	var text strings.Builder
	_ = finding.WriteText(&text, findings) // A Builder never fails.
	return text.String()
}
