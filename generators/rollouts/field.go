package rollouts

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// field is a place in an input, at which a check reports what it finds.
type field struct {
	input    *object.Object
	path     node.Path
	findings *finding.List
}

func root(input *object.Object, findings *finding.List) field {
	return field{input: input, findings: findings}
}

func (f field) child(steps ...string) field {
	f.path = f.path.Child(steps...)
	return f
}

func (f field) index(i int) field {
	f.path = f.path.Index(i)
	return f
}

func (f field) place() finding.Place { return finding.At(f.input, f.path...) }

func (f field) report(code finding.Rule, format string, args ...any) {
	f.findings.Add(finding.New(code, f.place(), format, args...))
}

func (f field) reportWithFix(code finding.Rule, message, fix string) {
	f.findings.Add(finding.New(code, f.place(), "%s", message).WithFix("%s", fix))
}

func (f field) invalid(message, fix string) { f.reportWithFix(finding.InvalidField, message, fix) }

// require reports an empty value, and returns whether there is one.
func (f field) require(value string) bool {
	if value == "" {
		f.invalid("is required", "give it a value")
	}
	return value != ""
}

// add reports what the API server would refuse in the field's value.
func (f field) add(problems []apicheck.Problem) {
	f.findings.Add(apicheck.Findings(f.input, f.path, problems)...)
}

// hasErrorAt reports whether there is an error at a field, or at one that holds it.
func hasErrorAt(findings finding.List, place finding.Place) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool {
		rest, below := strings.CutPrefix(place.Field, f.Field)
		return f.Severity == finding.Error && below && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}
