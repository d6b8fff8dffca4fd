package node

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Equal reports whether two trees hold the same data, whatever their key order, style and comments.
func Equal(a, b *Node) bool {
	switch {
	case a == b:
		return true
	case a == nil || b == nil || a.Kind != b.Kind || len(a.Content) != len(b.Content):
		return false
	case IsList(a):
		return slices.EqualFunc(a.Content, b.Content, Equal)
	case IsMap(a):
		fields := Index{Of: b}
		for i := 0; i+1 < len(a.Content); i += 2 {
			other := b.Content[i+1]
			if key := a.Content[i].Value; key != b.Content[i].Value {
				other = fields.Get(key)
			}
			if !Equal(a.Content[i+1], other) {
				return false
			}
		}
		return true
	}
	textA, isTextA := Canonical(a)
	textB, isTextB := Canonical(b)
	return textA == textB && isTextA == isTextB
}

// Canonical returns a scalar's content and whether that is text. Numbers,
// booleans and null come in the one spelling that JSON, YAML 1.1 and YAML 1.2
// all read alike: 0644 is 420, and True is true.
func Canonical(n *Node) (content string, isText bool) {
	switch n.Tag {
	case TagNull:
		return "null", false
	case TagBool:
		if value, err := strconv.ParseBool(n.Value); err == nil {
			return strconv.FormatBool(value), false
		}
	case TagInt, TagFloat:
		if number, ok := canonicalNumber(n); ok {
			return number, false
		}
	}
	return n.Value, true
}

func canonicalNumber(n *Node) (string, bool) {
	if n.Value != "-0" && isPlainInteger(strings.TrimPrefix(n.Value, "-")) {
		return n.Value, true
	}
	var value any
	if n.Decode(&value) != nil {
		return "", false
	}
	switch number := value.(type) {
	case int:
		return strconv.Itoa(number), true
	case int64:
		return strconv.FormatInt(number, 10), true
	case uint64:
		return strconv.FormatUint(number, 10), true
	case float64:
		if number == 0 {
			return "0", true
		}
		// YAML 1.1 takes 1e3 for text, so no exponent. JSON has no infinity.
		return strconv.FormatFloat(number, 'f', -1, 64), !math.IsInf(number, 0) && !math.IsNaN(number)
	}
	return "", false
}

func isPlainInteger(s string) bool {
	if s == "" || s[0] == '0' {
		return s == "0"
	}
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return true
}
