package check

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/review/junit"
)

// Write reports the result. dir is the working directory, and only text is painted.
func (r Result) Write(w io.Writer, format finding.Format, dir string, palette text.Palette) error {
	if format == junit.Format {
		return junit.Write(w, r.suites()...)
	}
	report := finding.Report{Findings: r.Findings(), Rules: registry.Catalogue(), Dir: dir, Summary: summary{r.objects(), r.tallies()}}
	if err := report.Write(w, format, palette); err != nil || format.IsDocument() {
		return err
	}
	_, err := io.WriteString(w, r.table(report.Findings))
	return err
}

type summary struct {
	Objects int     `json:"objects"`
	Plugins []tally `json:"plugins"`
}

func (r Result) table(findings finding.List) string {
	var out strings.Builder
	if len(findings) > 0 {
		out.WriteString("\n")
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	skipped := 0
	for i, t := range r.tallies() {
		if i == 0 {
			fmt.Fprintln(table, "PLUGIN\tJUDGED\tDENIED\tWARNED")
		}
		if t.Skipped != "" {
			skipped++
			fmt.Fprintf(table, "%s\t-\t-\t-  (skipped: %s)\n", finding.Printable(t.Name), t.Skipped)
		} else {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", finding.Printable(t.Name), t.Judged, t.Denied, t.Warned)
		}
	}
	_ = table.Flush() // A Builder never fails.
	fmt.Fprintf(&out, "%s judged: %s, %s", finding.Plural(r.objects(), "object"),
		finding.Plural(findings.Count(finding.Error), "error"), finding.Plural(findings.Count(finding.Warning), "warning"))
	if skipped > 0 { // The last line alone must not read as a clean pass.
		fmt.Fprintf(&out, ", %s skipped", finding.Plural(skipped, "plugin"))
	}
	return out.String() + "\n"
}
