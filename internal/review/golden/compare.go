package golden

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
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
}

func newDifference(verdict Verdict, subject string, at finding.Place, details ...string) Difference {
	return Difference{Verdict: verdict, Subject: subject, File: at.File, Line: at.Line, Details: details}
}

// Compare returns how the case's render differs from what is expected. The error is for expected files that cannot be read.
func (c Case) Compare(result *render.Result) ([]Difference, error) {
	expected, err := c.expectedObjects()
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
	rendered := renderedObjects(result)
	if c.isFirstFormat() {
		rendered.narrowTo(expected)
	}
	return append(differences, compareObjects(expected, rendered)...), nil
}

func renderedObjects(result *render.Result) objects {
	sources := map[objectKey]*object.Object{}
	for _, o := range result.Inputs {
		sources[objectKey{id: o.ID}] = o
	}
	for _, o := range result.Generated {
		sources[objectKey{target: o.Target, id: o.ID}] = o.Source
	}
	rendered := objects{}
	for target, all := range manifests(result) {
		for _, m := range all {
			key := objectKey{target: target, id: m.ID}
			rendered.add(key, &entry{tree: m.Build(), from: sources[key]})
		}
	}
	for _, o := range result.Predicted() {
		if !result.Findings.Failed() {
			rendered.add(objectKey{target: o.Target, id: o.ID, predicted: true}, &entry{tree: o.Build(), from: o.Source, operator: o.Operator})
		}
	}
	return rendered
}

type objectKey struct {
	target string
	id     object.ID
	// predicted is set for an object that an operator builds, and no render writes.
	predicted bool
	// repeat tells apart objects of one name, and those of none.
	repeat int
}

func (k objectKey) describe(operator string) string {
	text := k.id.String()
	if k.target != "" {
		text += " in " + k.target
	}
	if k.predicted {
		text += " (built by " + cmp.Or(operator, "an operator") + ")"
	}
	return text
}

// entry is an object's tree, and the document that a report points to for it.
type entry struct {
	tree     *node.Node
	from     *object.Object
	operator string
}

type objects map[objectKey]*entry

// narrowTo leaves out what expected files of the first format say nothing about.
func (all objects) narrowTo(expected objects) {
	holdsPredictions := slices.ContainsFunc(slices.Collect(maps.Keys(expected)), func(key objectKey) bool { return key.predicted })
	for key, e := range all {
		if key.predicted && !holdsPredictions {
			delete(all, key)
		} else if want := expected[key]; want != nil {
			e.tree = withoutLaterMarks(e.tree, want.tree)
		}
	}
}

func (all objects) add(key objectKey, e *entry) {
	for all[key] != nil {
		key.repeat++
	}
	all[key] = e
}

func (c Case) readExpected() ([]*object.Object, error) {
	found, findings := input.Paths([]string{c.expected()}, nil, input.Options{Rendered: true, MaxBytes: input.DefaultMaxBytes * 16})
	if findings.Failed() {
		return found, errors.New(findings[slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error })].String())
	}
	return found, nil
}

func (c Case) expectedObjects() (objects, error) {
	if _, err := os.Stat(c.expected()); err != nil {
		return nil, fmt.Errorf("%s cannot be read; write it with --update: %w", c.expected(), errors.Unwrap(err))
	}
	found, err := c.readExpected()
	expected := objects{}
	for _, o := range found {
		file := strings.TrimPrefix(o.File, filepath.ToSlash(c.expected())+"/")
		key := objectKey{target: output.TargetOf(file), id: o.ID, predicted: strings.HasPrefix(file, predictedFolder+"/")}
		expected.add(key, &entry{tree: o.Node, from: o})
	}
	return expected, err
}

func compareObjects(expected, rendered objects) []Difference {
	both := maps.Clone(expected)
	maps.Copy(both, rendered)
	var differences []Difference
	for _, key := range slices.SortedFunc(maps.Keys(both), func(a, b objectKey) int {
		return cmp.Or(cmp.Compare(a.target, b.target), object.Compare(a.id, b.id), cmp.Compare(a.repeat, b.repeat), cmp.Compare(a.describe(""), b.describe("")))
	}) {
		switch want, got := expected[key], rendered[key]; {
		case got == nil:
			differences = append(differences, newDifference(Missing, key.describe(""), finding.At(want.from)))
		case want == nil:
			differences = append(differences, newDifference(Extra, key.describe(got.operator), finding.At(got.from)))
		case !node.Equal(want.tree, got.tree):
			differences = append(differences, newDifference(Changed, key.describe(got.operator), finding.At(want.from), mask.Describe(key.id, want.tree, got.tree)...))
		}
	}
	return differences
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
