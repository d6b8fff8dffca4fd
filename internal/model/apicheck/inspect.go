// Package apicheck finds, offline, what the API server would refuse in an object or in a part of one.
//
// It gives the verdicts of one release, serverRelease. Most rules are tables by Go type, which table.go applies.
// TestMutations in pipeline/validate holds them against a real server, and lists the deliberate differences.
package apicheck

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Problem is one reason for the API server to refuse an object.
type Problem struct {
	Key
	Path node.Path
	Fix  string
	// Dropped marks a field that the server would not refuse, but discard.
	Dropped bool
}

// Key identifies a problem across versions of an object.
type Key struct {
	// stablePath has item names in place of list indices, which shift as patches add items.
	stablePath string
	Message    string
}

// checker gathers the problems of one tree.
type checker struct {
	tree *node.Node
	// mistyped holds the fields that did not decode. No further problem is reported for them.
	mistyped []node.Path
	problems []Problem
}

// Object returns the problems of a tree that is meant to be the object id.
func Object(id object.ID, tree *node.Node) []Problem {
	return run(tree, func(c *checker) { checkFor(id)(c, id) })
}

// run returns the problems that check finds, in a fixed order.
func run(tree *node.Node, check func(*checker)) []Problem {
	c := &checker{tree: tree}
	check(c)
	slices.SortFunc(c.problems, func(a, b Problem) int {
		return cmp.Or(slices.Compare(a.Path, b.Path), strings.Compare(a.Message, b.Message))
	})
	return c.problems
}

// decodeStrictly reports what does not fit T, and returns the rest.
func decodeStrictly[T any](c *checker, tree *node.Node) *T {
	typed, rest := new(T), tree
	for _, p := range decode.Into(tree, typed) {
		if !p.Unknown && node.IsNull(node.Get(tree, p.Path...)) {
			continue // The server reads null as the empty value.
		}
		c.add(p.Path, p.Message, p.Fix)
		if !p.Unknown {
			c.mistyped = append(c.mistyped, p.Path)
			rest = withoutValue(rest, p.Path)
		}
	}
	if rest != tree {
		// A limit that did not decode must be absent, not zero.
		typed = new(T)
		decode.Into(rest, typed)
	}
	return typed
}

// withoutValue removes a field, but only empties a list item, so that the others keep their indices.
func withoutValue(tree *node.Node, path node.Path) *node.Node {
	if len(path) > 0 && node.IsList(node.Get(tree, path[:len(path)-1]...)) {
		return node.With(tree, node.Null(), path...)
	}
	return node.Without(tree, path...)
}

// refuse reports an invalid value, unless the cause may be a mistyped field.
func (c *checker) refuse(path node.Path, message, fix string) {
	overlaps := func(other node.Path) bool {
		shared := min(len(path), len(other))
		return slices.Equal(path[:shared], other[:shared])
	}
	if !slices.ContainsFunc(c.mistyped, overlaps) {
		c.add(path, message, fix)
	}
}

func (c *checker) add(path node.Path, message, fix string) {
	c.problems = append(c.problems, Problem{Key: Key{stablePath(c.tree, path), message}, Path: slices.Clone(path), Fix: fix})
}

func stablePath(tree *node.Node, path node.Path) string {
	steps := slices.Clone(path)
	for i, step := range path {
		child := node.Get(tree, step)
		if node.IsList(tree) {
			steps[i] = node.Text(child, "name")
		}
		tree = child
	}
	return steps.String()
}
