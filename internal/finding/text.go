package finding

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Subject returns the object and the field that a finding is about, or "".
func (p Place) Subject() string {
	if p.Object.Kind == "" {
		return p.Field
	}
	return strings.TrimSpace(p.Object.String() + " " + p.Field)
}

// String returns the finding on one line, without its fix, in the form that editors jump to.
func (f Finding) String() string {
	var parts []string
	for _, part := range []string{f.Position(), string(f.Severity) + " " + string(f.Code), f.Subject(), f.Message} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return Printable(strings.Join(parts, ": "))
}

// WriteText writes the findings for people.
func WriteText(w io.Writer, findings List) error {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s\n    fix: %s\n", f, Printable(f.Fix))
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
