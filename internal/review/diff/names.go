package diff

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/fleet"
)

// name is a value that differs from one object of a fleet to the next.
type name struct{ placeholder, value string }

// A placeholder stands between these until it is shown, so that a user's own "<cluster>" is not taken for one.
const placeholderStart, placeholderEnd = "\x00", "\x01"

var showPlaceholders = strings.NewReplacer(placeholderStart, "<", placeholderEnd, ">")

// names returns the object's own names, the longest first.
func (p pair) names() []name {
	it := p.latest()
	cluster := it.cluster
	if fleet.IsCluster(it.ID) {
		cluster = it.ID
	}
	names := []name{{"cluster", cluster.Name}, {"namespace", cmp.Or(cluster.Namespace, it.Namespace)}}
	if cluster.Kind != "" {
		names = append(names, name{"target", cluster.String()})
	}
	if cluster != it.ID {
		names = append(names, name{"name", it.Name})
	}
	if p.before != nil && p.before.Name != it.Name {
		names = append(names, name{"old name", p.before.Name})
	}
	slices.SortStableFunc(names, func(a, b name) int { return len(b.value) - len(a.value) })
	return names
}

// readings returns the line with each subset of the names replaced by placeholders, the smallest subset first.
// Only a comparison with other objects shows whether "azure" is the cluster's namespace or just a word.
func (l line) readings(names []name) []line {
	var present []name
	for _, n := range names {
		if n.value != "" && (strings.Contains(l.path, n.value) || strings.Contains(l.before, n.value) || strings.Contains(l.after, n.value)) {
			present = append(present, n)
		}
	}
	all := []line{l}
	subsets := [][]name{nil}
	for _, n := range present {
		for _, subset := range subsets {
			subsets = append(subsets, append(slices.Clip(subset), n))
		}
	}
	slices.SortStableFunc(subsets, func(a, b []name) int { return len(a) - len(b) })
	for _, chosen := range subsets[1:] {
		reading := line{substitute(l.path, chosen, false), substitute(l.before, chosen, true), substitute(l.after, chosen, true)}
		if !slices.Contains(all, reading) {
			all = append(all, reading)
		}
	}
	return all
}

// substitute replaces names that stand as whole words. In JSON it keeps to the inside of strings.
func substitute(text string, names []name, isJSON bool) string {
	var out strings.Builder
	inText, atStart := !isJSON, true
	for len(text) > 0 {
		if i := slices.IndexFunc(names, func(n name) bool { return inText && atStart && startsWithWord(text, n.value) }); i >= 0 {
			out.WriteString(placeholderStart + names[i].placeholder + placeholderEnd)
			text, atStart = text[len(names[i].value):], false
			continue
		}
		width := 1
		switch {
		case isJSON && strings.HasPrefix(text, `\u`):
			width = len(`\u0000`)
		case isJSON && text[0] == '\\':
			width = 2
		case isJSON && text[0] == '"':
			inText = !inText
		}
		out.WriteString(text[:width])
		text, atStart = text[width:], !isWordByte(text[0])
	}
	return out.String()
}

func startsWithWord(text, word string) bool {
	rest, ok := strings.CutPrefix(text, word)
	return ok && (rest == "" || !isWordByte(rest[0])) && !strings.ContainsAny(word, `"\`)
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}
