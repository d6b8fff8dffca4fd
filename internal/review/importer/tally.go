package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

// tally holds, for each value, the names of those that have it.
type tally map[string][]string

func (t tally) add(value, name string) { t[value] = append(t[value], name) }

// values are in order of frequency, and then of text.
func (t tally) values() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(t[b]), len(t[a])), cmp.Compare(a, b))
	})
}

// commonest is "" for an empty tally.
func (t tally) commonest() string {
	if len(t) == 0 {
		return ""
	}
	return t.values()[0]
}

func (t tally) String() string {
	var parts []string
	for _, value := range t.values() {
		parts = append(parts, fmt.Sprintf("%s (%s)", value, finding.Enumerate(slices.Compact(slices.Sorted(slices.Values(t[value]))))))
	}
	return strings.Join(parts, "; ")
}
