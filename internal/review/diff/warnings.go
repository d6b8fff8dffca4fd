package diff

import (
	"precast.dev/precast/internal/model/finding"
)

// Warning is a warning of the new side that the old side does not have.
type Warning finding.Record

// newWarnings ignores where a warning is written, since any edit may move it.
func newWarnings(before, after finding.List) (brought []Warning) {
	keyOf := func(f finding.Finding) Warning {
		return Warning{Code: f.Code, Object: f.Object, Field: f.Field, Message: f.Message}
	}
	known := map[Warning]bool{}
	for _, f := range before {
		known[keyOf(f)] = true
	}
	for _, f := range after {
		if f.Severity == finding.Warning && !known[keyOf(f)] {
			brought = append(brought, Warning(f.Record()))
		}
	}
	return brought
}

func (w Warning) section(bool) section {
	place := finding.Place{File: w.File, Line: w.Line, Object: w.Object, Field: w.Field}
	s := section{title: string(w.Code), details: []string{"! " + w.Message, "  fix: " + w.Fix}}
	for _, where := range []string{place.Subject(), place.Position()} {
		if where != "" {
			s.members = append(s.members, where)
		}
	}
	return s
}
