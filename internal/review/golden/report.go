package golden

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/review/junit"
)

// Write reports the outcomes. dir is the working directory, and only text is painted.
func Write(w io.Writer, outcomes []Outcome, format finding.Format, dir string, palette text.Palette) error {
	switch format {
	case junit.Format:
		return writeJUnit(w, outcomes)
	case finding.JSON:
		return finding.WriteJSON(w, document(outcomes))
	case finding.SARIF:
		return asFindings(outcomes, dir).Write(w, format, false)
	case finding.GitHub:
		if err := asFindings(outcomes, dir).Write(w, format, false); err != nil {
			return err
		}
		_, err := fmt.Fprintln(w, count(outcomes))
		return err
	}
	return writeText(w, outcomes, palette)
}

func (c Case) name() string { return finding.Printable(filepath.ToSlash(string(c))) }

func writeText(w io.Writer, outcomes []Outcome, palette text.Palette) error {
	labels := map[status]string{passed: palette.Good("ok     "), failed: palette.Bad("FAIL   "), updated: palette.Caution("updated")}
	var text strings.Builder
	for _, o := range outcomes {
		fmt.Fprintf(&text, "%s %s\n%s", labels[o.status()], o.Case.name(), o.explanation(palette))
	}
	fmt.Fprintln(&text, palette.Strong(count(outcomes).String()))
	_, err := io.WriteString(w, text.String())
	return err
}

// explanation returns the indented lines that say what is wrong with a case.
func (o Outcome) explanation(palette text.Palette) string {
	paints := map[Verdict]func(string) string{Changed: palette.Caution, Missing: palette.Bad, Extra: palette.Good}
	var text strings.Builder
	if o.Err != nil {
		fmt.Fprintf(&text, "  %s\n", finding.Printable(o.Err.Error()))
	}
	for _, d := range o.folded() {
		fmt.Fprintf(&text, "  %s %s\n", paints[d.Verdict](string(d.Verdict)), finding.Printable(d.Subject))
		for _, detail := range d.Details {
			fmt.Fprintf(&text, "    %s\n", detail)
		}
	}
	return text.String()
}

// The rules under which annotations and SARIF report a failed case. No render reports them.
var (
	differs = finding.Rule{
		Code: "CaseDiffers", Severity: finding.Error, Cause: "a golden case does not render what it expects",
		Fix: "correct the input, or if the change is meant, run precast test --update",
	}
	broken = finding.Rule{
		Code: "CaseBroken", Severity: finding.Error, Cause: "a golden case cannot be read or updated",
		Fix: "give the case an input/ and a readable expected/ folder",
	}
)

func asFindings(outcomes []Outcome, dir string) finding.Report {
	report := finding.Report{Dir: dir, Rules: append(registry.Catalogue(), broken, differs), Details: map[int][]string{}}
	add := func(rule finding.Rule, at finding.Place, message string, details []string) {
		report.Details[len(report.Findings)] = details
		report.Findings.Add(finding.Finding{Severity: rule.Severity, Code: rule.Code, Place: at, Message: message, Fix: rule.Fix})
	}
	for _, o := range outcomes {
		if o.Err != nil {
			add(broken, finding.Place{File: string(o.Case)}, o.Err.Error(), nil)
		} else if o.Failed() {
			for _, d := range o.folded() {
				add(differs, finding.Place{File: d.File, Line: d.Line}, fmt.Sprintf("case %s: %s %s", o.Case.name(), d.Verdict, d.Subject), d.Details)
			}
		}
	}
	return report
}

type (
	jsonReport struct {
		Cases []jsonCase `json:"cases"`
		tally
	}
	jsonCase struct {
		Name        string       `json:"name"`
		Status      status       `json:"status"`
		Error       string       `json:"error,omitempty"`
		Differences []Difference `json:"differences,omitempty"`
	}
)

func document(outcomes []Outcome) jsonReport {
	report := jsonReport{tally: count(outcomes)}
	for _, o := range outcomes {
		c := jsonCase{Name: o.Case.name(), Status: o.status(), Differences: o.Differences}
		if o.Err != nil {
			c.Error = o.Err.Error()
		}
		report.Cases = append(report.Cases, c)
	}
	return report
}
