package node

import (
	"slices"
	"strconv"
	"strings"
)

// Path names a place in a tree by keys and decimal list indices.
type Path []string

// Child returns a longer path that shares no memory with p.
func (p Path) Child(steps ...string) Path { return slices.Concat(p, steps) }

// Index returns the path of the list item i below p.
func (p Path) Index(i int) Path { return p.Child(strconv.Itoa(i)) }

// String spells the path for people: spec.containers[0].env, metadata.labels["a.b/c"].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case isPlainInteger(step):
			text.WriteString("[" + step + "]")
		case step == "" || strings.ContainsFunc(step, needsQuotes):
			text.WriteString("[" + strconv.Quote(step) + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}

func needsQuotes(r rune) bool {
	return r != '-' && r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// Pointer returns the JSON pointer of a path of keys and list indices.
func Pointer(path ...string) string {
	var pointer strings.Builder
	for _, key := range path {
		pointer.WriteByte('/')
		pointer.WriteString(strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return pointer.String()
}
