package webhook

import (
	"strings"
	"unicode"
)

// asHeaders puts each warning on one line. The API server sends them as HTTP headers, and drops any that has a control character.
func asHeaders(warnings []string) (lines []string) {
	for _, warning := range warnings {
		words := strings.FieldsFunc(warning, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}
