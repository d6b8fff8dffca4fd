package golden

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/review/diff"
	"precast.dev/precast/internal/review/mask"
)

// Verdict says how a render departs from what is expected.
type Verdict string

// The verdicts. Missing is expected and not rendered; Extra is the reverse.
const (
	Changed Verdict = "changed"
	Missing Verdict = "missing"
	Extra   Verdict = "extra"
)

// Difference is one object or finding that is not as expected.
type Difference struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	// File and Line are where it is expected, or else the input that caused it.
	File    string   `json:"file,omitempty"`
	Line    int      `json:"line,omitempty"`
	Details []string `json:"details,omitempty"`
	// mismatch is nil for a finding.
	mismatch *diff.Mismatch
}

func newDifference(verdict Verdict, subject string, at finding.Place, details ...string) Difference {
	return Difference{Verdict: verdict, Subject: subject, File: at.File, Line: at.Line, Details: details}
}

// Compare returns how the case's render differs from what is expected. The error is for expected files that cannot be read.
func (c Case) Compare(result *render.Result) ([]Difference, error) {
	rendered := renderedObjects(result)
	expected, err := c.expectedObjects(rendered)
	if err != nil {
		return nil, err
	}
	expectedFindings, err := c.expectedLines(findingsFile)
	if err != nil {
		return nil, err
	}
	differences := c.compareRecords(findingsFile, expectedFindings, recordsOf(c.compared(result.Findings)),
		func(f finding.Finding) bool { return !isLaterWarning(f) || !c.isFirstFormat() })
	if result.Findings.Failed() && len(differences) > 0 {
		return differences, nil // Every object is missing, and the findings say why.
	}
	if c.isFirstFormat() {
		rendered.narrowTo(expected)
	}
	return append(differences, compareObjects(expected, rendered)...), nil
}

func compareObjects(expected, rendered objects) []Difference {
	both := map[objectKey]bool{}
	for _, side := range []objects{expected, rendered} {
		for key := range side {
			if want := expected[key]; want == nil || want.sameAs == nil || want.sameAs != rendered[key] {
				both[key] = true
			}
		}
	}
	var differences []Difference
	for _, key := range slices.SortedFunc(maps.Keys(both), func(a, b objectKey) int {
		return cmp.Or(cmp.Compare(a.target, b.target), object.Compare(a.id, b.id), cmp.Compare(a.repeat, b.repeat), cmp.Compare(a.describe(""), b.describe("")))
	}) {
		if d, differs := compareObject(key, expected[key], rendered[key]); differs {
			differences = append(differences, d)
		}
	}
	return differences
}

func compareObject(key objectKey, want, got *entry) (d Difference, differs bool) {
	m := &diff.Mismatch{Target: key.target, Predicted: key.predicted}
	switch {
	case got == nil:
		d, m.Expected = newDifference(Missing, key.describe(""), finding.At(want.from)), &want.Manifest
	case want == nil:
		d, m.Actual = newDifference(Extra, key.describe(got.operator), finding.At(got.from)), &got.Manifest
	default:
		d = newDifference(Changed, key.describe(got.operator), finding.At(want.from), mask.Describe(key.id, want.Build(), got.Build())...)
		m.Expected, m.Actual = &want.Manifest, &got.Manifest
	}
	if d.mismatch = m; got != nil && key.predicted {
		m.Cluster = got.from.ID
	}
	return d, d.Verdict != Changed || len(d.Details) > 0
}

// compareRecords holds findings against the lines of a file. One that is not expected is a difference if it counts.
func (c Case) compareRecords(file string, expected []string, records []record, counts func(finding.Finding) bool) []Difference {
	var differences []Difference
	for _, f := range records {
		if i := slices.Index(expected, f.line); i >= 0 {
			expected = slices.Delete(expected, i, i+1)
		} else if counts(f.Finding) {
			differences = append(differences, newDifference(Extra, f.line, f.Place, f.String()))
		}
	}
	place := finding.Place{File: filepath.ToSlash(filepath.Join(c.expected(), file))}
	for _, line := range expected {
		differences = append(differences, newDifference(Missing, line, place))
	}
	return differences
}
