package diff

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// Warning is a warning of the new side that the old side does not have.
type Warning struct {
	Code    finding.Code `json:"code"`
	File    string       `json:"file,omitempty"`
	Line    int          `json:"line,omitempty"`
	Object  object.ID    `json:"object,omitzero"`
	Field   string       `json:"field,omitempty"`
	Message string       `json:"message"`
	Fix     string       `json:"fix"`
}

// newWarnings ignores where a warning is written, since any edit may move it.
func newWarnings(before, after finding.List) (brought []Warning) {
	known := map[Warning]bool{}
	for _, f := range before {
		known[Warning{Code: f.Code, Object: f.Object, Field: f.Field, Message: f.Message}] = true
	}
	for _, f := range after {
		if w := (Warning{Code: f.Code, Object: f.Object, Field: f.Field, Message: f.Message}); f.Severity == finding.Warning && !known[w] {
			w.File, w.Line, w.Fix = f.File, f.Line, f.Fix
			brought = append(brought, w)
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
