package golden

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/review/check"
)

// verdictsFile has a line for each violation that check finds: severity, code, plugin, object and field.
// A case without the file expects nothing of check.
const verdictsFile = "verdicts.txt"

func (c Case) expectsVerdicts() bool {
	_, err := os.Stat(filepath.Join(c.expected(), verdictsFile))
	return err == nil
}

// expectsOnlyVerdicts reports a test of a policy, which says nothing of what is rendered.
func (c Case) expectsOnlyVerdicts() bool {
	entries, _ := os.ReadDir(c.expected()) // What cannot be read has no verdicts either.
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	return len(entries) == 1 && entries[0].Name() == verdictsFile
}

// verdicts checks the input. Any other error is no verdict, and must not pass for the absence of one.
func (c Case) verdicts(opts load.Options) ([]record, error) {
	result := check.Run(input.Source{Paths: []string{c.input()}}, opts)
	if i := slices.IndexFunc(result.Others, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
		return nil, unjudged(result.Others[i])
	}
	var records []record
	for _, p := range result.Plugins {
		for _, verdict := range p.Verdicts {
			for _, v := range verdict.Violations {
				records = append(records, newRecord(v.Finding, p.Name, verdict.Object.Describe(), v.Path))
			}
		}
	}
	return records, nil
}

func unjudged(f finding.Finding) error {
	return fmt.Errorf("the case has a %s, but cannot be checked: %s", verdictsFile, f)
}

// runVerdicts adds to an outcome how the verdicts differ, and with update rewrites them.
func (c Case) runVerdicts(outcome *Outcome, update bool, opts load.Options) error {
	records, err := c.verdicts(opts)
	if err != nil {
		return err
	}
	expected, err := c.expectedLines(verdictsFile)
	if err != nil {
		return err
	}
	differences := c.compareRecords(verdictsFile, expected, records, func(finding.Finding) bool { return true })
	outcome.Differences = append(outcome.Differences, differences...)
	if !update || len(differences) == 0 {
		return nil
	}
	outcome.Updated = true
	return os.WriteFile(filepath.Join(c.expected(), verdictsFile), c.formatRecords(records), 0o644) //nolint:gosec // It goes into Git.
}
