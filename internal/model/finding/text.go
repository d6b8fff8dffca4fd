package finding

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"precast.dev/precast/internal/base/text"
)

// Subject returns the object and the field that a finding is about, or "".
func (p Place) Subject() string {
	if p.Object.Kind == "" {
		return p.Field
	}
	return strings.TrimSpace(p.Object.String() + " " + p.Field)
}

// String returns the finding on one line, without its fix, in the form that editors jump to.
func (f Finding) String() string { return f.painted(false) }

func (f Finding) painted(palette text.Palette) string {
	paint := palette.Faint
	switch f.Severity {
	case Error:
		paint = palette.Bad
	case Warning:
		paint = palette.Caution
	}
	return joinParts(palette.Strong(Printable(f.Position())), paint(string(f.Severity)+" "+string(f.Code)), Printable(f.Subject()), Printable(f.Message))
}

// described returns what is the matter and its fix, for formats that hold the position and the code apart.
func (f Finding) described(details []string) string {
	lines := append([]string{joinParts(f.Subject(), f.Message)}, details...)
	lines = append(lines, "fix: "+f.Fix)
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// WriteText writes the findings for people, without colour.
func WriteText(w io.Writer, findings List) error { return WritePainted(w, findings, false) }

// Err returns the findings as one error, with their fixes, or nil if none of them is an error.
func (l List) Err() error {
	if !l.Failed() {
		return nil
	}
	var lines strings.Builder
	_ = WriteText(&lines, l.Sorted()) // A Builder never fails.
	return errors.New(strings.TrimSpace(lines.String()))
}

// WritePainted writes the findings for people.
func WritePainted(w io.Writer, findings List, palette text.Palette) error {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s\n    %s %s\n", f.painted(palette), palette.Faint("fix:"), Printable(f.Fix))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Printable escapes control characters, so that a user's text can neither
// steer a terminal nor start a line of its own in a CI log.
func Printable(s string) string {
	if !strings.ContainsFunc(s, unicode.IsControl) {
		return s
	}
	var text strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
