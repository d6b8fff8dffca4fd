// Package finding holds what a run has to say about its inputs, as values.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Severity is how much a finding matters, in the words of the KRM function specification.
type Severity string

// An error fails the run; a warning does so only under strict.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Place is where a finding points. Any part may be unknown.
type Place struct {
	Object     object.ID
	APIVersion string
	Field      string
	File       string
	Line       int
}

// At returns the place of a field of an input. A nil input has only the field.
func At(o *object.Object, path ...string) Place {
	place := Place{Field: node.Path(path).String()}
	if o == nil {
		return place
	}
	place.Object, place.APIVersion, place.File = o.ID, o.APIVersion, o.File
	if o.Lines {
		place.Line = node.Line(o.Node, path...)
	}
	return place
}

// Position returns FILE:LINE, or as much of it as is known.
func (p Place) Position() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Finding is one thing that is wrong or worth knowing.
type Finding struct {
	Severity Severity
	Code     Code
	Place
	// Message says what is the matter, in lower case and without a full stop.
	Message string
	// Fix says what to do about it, in the same style.
	Fix string
	// Missing is the input that was looked for and not found, if that is what the finding is about.
	Missing object.ID
	// DryRun marks a warning about a plugin that is only being tried out, which fails no strict render.
	DryRun bool
}

// New returns a finding with the rule's severity and general fix.
func New(rule Rule, place Place, format string, args ...any) Finding {
	return Finding{Severity: rule.Severity, Code: rule.Code, Place: place, Message: fmt.Sprintf(format, args...), Fix: rule.Fix}
}

// Is reports whether the finding is of one of the rules.
func (f Finding) Is(rules ...Rule) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Code == f.Code })
}

// WithFix returns the finding with a fix for its particular case.
func (f Finding) WithFix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// List is the findings of a run.
type List []Finding

// Add appends findings.
func (l *List) Add(findings ...Finding) { *l = append(*l, findings...) }

// Count returns how many findings have that severity.
func (l List) Count(severity Severity) int {
	count := 0
	for _, f := range l {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

// Failed reports whether there is an error.
func (l List) Failed() bool { return l.Count(Error) > 0 }

var severities = []Severity{Info, Warning, Error}

// Sorted returns the findings without repeats, in an order that does not depend
// on the order of work. Errors come last, where a terminal leaves them in view.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), object.Compare(a.Object, b.Object),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message),
			cmp.Compare(a.Fix, b.Fix), cmp.Compare(a.APIVersion, b.APIVersion),
		)
	})
	return slices.Compact(sorted)
}

// Enumerate joins names for a message, and counts those that would make it too long.
func Enumerate(names []string) string {
	const most = 8
	switch {
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	case len(names) > 1:
		return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
	}
	return strings.Join(names, "")
}

// Plural returns a count with its noun: "1 agent", "2 agents".
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(count) + " " + noun + "s"
}
