package sveltos

import (
	"iter"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/patch"
)

// maxPermuted is the largest number of patches of which all permutations are tried.
const maxPermuted = 5

// yieldsInAnyOrder reports whether the patches turn the object into want in every order, since Sveltos applies them in random order.
// Only those that touch each other's fields are tried in more than one.
func yieldsInAnyOrder(unpatched *node.Node, patches []*patch.Patch, want *node.Node) bool {
	if !node.Equal(inOrder(unpatched, patches), want) {
		return false
	}
	orders := permutations[*patch.Patch]
	if len(patches) > maxPermuted {
		orders = pairsFirstAndLast
	}
	for _, group := range patch.Entangled(unpatched, patches) {
		asGiven := inOrder(unpatched, group)
		for order := range orders(group) {
			if !node.Equal(inOrder(unpatched, order), asGiven) {
				return false
			}
		}
	}
	return true
}

// inOrder returns the object as Sveltos would patch it and the server store it, or nil if a patch fails.
func inOrder(unpatched *node.Node, patches []*patch.Patch) *node.Node {
	current, before := unpatched, patch.SubjectOf(unpatched)
	for _, p := range patches {
		if p.MismatchOf(&before) != "" || p.Mismatch(current) != "" {
			continue
		}
		var err error
		if current, err = p.Apply(current, unpatched); err != nil {
			return nil
		}
	}
	return asStored(current)
}

func permutations[T any](items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if len(items) == 0 {
			yield(nil)
		}
		for i, first := range items {
			for rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
				if !yield(append([]T{first}, rest...)) {
					return
				}
			}
		}
	}
}

// pairsFirstAndLast yields the orders that put each ordered pair first, and last.
func pairsFirstAndLast[T any](items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for i, first := range items {
			others := slices.Concat(items[:i], items[i+1:])
			for j, second := range others {
				pair, rest := []T{first, second}, slices.Concat(others[:j], others[j+1:])
				if !yield(slices.Concat(pair, rest)) || !yield(slices.Concat(rest, pair)) {
					return
				}
			}
		}
	}
}
