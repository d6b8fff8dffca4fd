package golden

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
)

// findingsFile has a line for each finding: severity, code, object and field.
// Messages stand in comments and are not compared, so that a later release may reword them.
const findingsFile = "findings.txt"

// record is a finding with the line that stands for it in a file of expectations.
type record struct {
	finding.Finding
	line string
}

func newRecord(f finding.Finding, subject ...string) record {
	return record{f, strings.Join(strings.Fields(finding.Printable(string(f.Severity)+" "+string(f.Code)+" "+strings.Join(subject, " "))), " ")}
}

func recordsOf(findings finding.List) (records []record) {
	for _, f := range findings {
		records = append(records, newRecord(f, f.Subject()))
	}
	return records
}

func warningsAndErrors(findings finding.List) finding.List {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity == finding.Info })
}

// compared returns the findings to compare. Only errors count if expected/ is plain rendered output, which records no warnings.
func (c Case) compared(findings finding.List) finding.List {
	_, err := os.Stat(filepath.Join(c.expected(), findingsFile))
	written, _ := outdir.Written(os.DirFS(c.expected()), ".") // Reading the objects has reported a broken index.
	if err == nil || slices.ContainsFunc(written, func(file string) bool { return file == streamFile(output.TargetOf(file)) }) {
		return warningsAndErrors(findings)
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity != finding.Error })
}

func (c Case) formatRecords(records []record) []byte {
	var text strings.Builder
	for _, f := range records {
		// Messages name files by the path that was given, which differs from run to run.
		message := strings.ReplaceAll(f.Message, filepath.ToSlash(c.input()), "input")
		text.WriteString(f.line + "\n  # " + finding.Printable(message) + "\n")
	}
	return []byte(text.String())
}

func (c Case) expectedLines(file string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(c.expected(), file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines, nil
}
