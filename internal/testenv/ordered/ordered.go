// Package ordered fixes the order of test cases that share state. Go walks a map in another order each time.
package ordered

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// ByKey walks a map in the order of its keys.
func ByKey[K cmp.Ordered, V any](cases map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(cases)) {
			if !yield(key, cases[key]) {
				return
			}
		}
	}
}
