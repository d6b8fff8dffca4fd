package emit

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

func oneLine(out []byte, s string) []byte {
	if isPlain(s) {
		return append(out, s...)
	}
	return quoted(out, s)
}

// alwaysPlain marks the bytes that mean nothing to YAML after the first of a scalar.
var alwaysPlain = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = c != ':'
	}
	return table
}()

// isPlain reports whether every reader takes s, unquoted, for the same text. In doubt it says no.
func isPlain(s string) bool {
	if s == "" || !startsPlain(s) {
		return false
	}
	for i := range len(s) {
		if c := s[i]; !alwaysPlain[c] {
			continues := i+1 < len(s) && (c == ':' && s[i+1] != ' ' || c == ' ' && s[i+1] != '#')
			if !continues {
				return false
			}
		}
	}
	return len(s) > len("false") && isLetter(s[0]) || !LooksTyped(s)
}

func startsPlain(s string) bool {
	if s[0] == '-' {
		flag := strings.TrimPrefix(s[1:], "-")
		return flag != "" && isLetter(flag[0])
	}
	return isLetter(s[0]) || isDigit(s[0]) || s[0] == '/' || s[0] == '$'
}

// LooksTyped reports whether some reader could take s, unquoted, for a boolean, null, number or date.
func LooksTyped(s string) bool {
	if s == "" {
		return true
	}
	if !isLetter(s[0]) {
		return looksNumeric(s) || s == "~" || s == "=" || s == "<<"
	}
	if len(s) > len("false") {
		return false
	}
	var lower [len("false")]byte
	for i := range len(s) {
		lower[i] = s[i] | 0x20
	}
	switch string(lower[:len(s)]) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return true
	}
	return false
}

// looksNumeric allows every character of a number in any base, and of a timestamp.
func looksNumeric(s string) bool {
	for s != "" && (s[0] == '+' || s[0] == '-') {
		s = s[1:]
	}
	if s == "" || !isDigit(s[0]) && s[0] != '.' && s[0] != '_' {
		return false
	}
	for i := range len(s) {
		if !isDigit(s[i]) && strings.IndexByte("abcdefABCDEFxXoOtTzZ_.,:+- ", s[i]) < 0 {
			return strings.EqualFold(s, ".inf") || strings.EqualFold(s, ".nan")
		}
	}
	return true
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

// fitsLiteral reports whether s has several lines and survives as a | block,
// also in an editor that trims the ends of lines.
func fitsLiteral(s string) bool {
	return strings.Contains(s, "\n") && s[0] != ' ' && s[0] != '\n' &&
		!strings.HasSuffix(s, "\n\n") && !strings.HasSuffix(s, " ") && !strings.Contains(s, " \n") &&
		isPrintable(s)
}

func isPrintable(s string) bool {
	for _, r := range s {
		if isASCII := r >= ' ' && r <= '~' || r == '\n'; !isASCII && (r == utf8.RuneError || !unicode.IsPrint(r)) {
			return false
		}
	}
	return true
}

func literal(out []byte, s string, indent int) []byte {
	body, endsLine := strings.CutSuffix(s, "\n")
	if endsLine {
		out = append(out, "|\n"...)
	} else {
		out = append(out, "|-\n"...)
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			out = append(spaces(out, indent), line...)
		}
		out = append(out, '\n')
	}
	return out
}

func quoted(out []byte, s string) []byte {
	// JSON reads better without a backslash before each of its quotes.
	if strings.Contains(s, `"`) && !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' }) {
		return append(append(append(out, '\''), s...), '\'')
	}
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case r <= 0xff:
			out = fmt.Appendf(out, `\x%02x`, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return append(out, '"')
}
