package validate

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// problem is one reason for the API server to refuse an object.
type problem struct {
	identity
	path node.Path
	fix  string
}

// identity tells a problem from others, in every version of an object.
type identity struct {
	// anchor is the path with names for list indices, which shift as patches add items.
	anchor  string
	message string
}

// checker gathers the problems of one tree.
type checker struct {
	tree *node.Node
	// mistyped holds the fields that did not decode, of which there is no more to say.
	mistyped []node.Path
	problems []problem
}

// inspect returns the problems of a tree that is meant to be the object id, in a fixed order.
func inspect(id object.ID, tree *node.Node) []problem {
	c := &checker{tree: tree}
	kindOf(id)(c, id)
	slices.SortFunc(c.problems, func(a, b problem) int {
		return cmp.Or(slices.Compare(a.path, b.path), strings.Compare(a.message, b.message))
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

// refuse reports a problem of meaning, unless it may only follow from a mistyped field.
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
	c.problems = append(c.problems, problem{identity{anchor(c.tree, path), message}, path, fix})
}

func anchor(tree *node.Node, path node.Path) string {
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
