package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

// Tally maps each value to the names of the objects that have it.
type Tally map[string][]string

// Add counts one object.
func (t Tally) Add(value, name string) { t[value] = append(t[value], name) }

// values are in order of frequency, and then of text.
func (t Tally) values() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(t[b]), len(t[a])), cmp.Compare(a, b))
	})
}

// MostCommon returns "" for an empty tally.
func (t Tally) MostCommon() string {
	if len(t) == 0 {
		return ""
	}
	return t.values()[0]
}

func (t Tally) String() string {
	var parts []string
	for _, value := range t.values() {
		parts = append(parts, fmt.Sprintf("%s (%s)", value, finding.Enumerate(slices.Compact(slices.Sorted(slices.Values(t[value]))))))
	}
	return strings.Join(parts, "; ")
}
