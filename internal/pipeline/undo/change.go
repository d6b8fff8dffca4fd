package undo

import (
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// Change sets, adds or removes one field or list item.
type Change struct {
	// Path holds keys and the steps that Item makes, since list indices shift.
	Path node.Path
	// Value is nil for a removal.
	Value *node.Node
	// First puts a new list item before the others.
	First bool
}

// Item returns the path step for the first list item that has these fields, given as
// alternating keys and values. No value may hold a comma.
func Item(keysAndValues ...string) string {
	var fields []string
	for pair := range slices.Chunk(keysAndValues, 2) {
		fields = append(fields, strings.Join(pair, "="))
	}
	return "[" + strings.Join(fields, ",") + "]"
}

// Named returns the path step for the list item of that name.
func Named(name string) string { return Item("name", name) }

func isItem(step string) bool { return strings.HasPrefix(step, "[") && strings.HasSuffix(step, "]") }

func matches(item *node.Node, step string) bool {
	for field := range strings.SplitSeq(step[1:len(step)-1], ",") {
		if key, value, _ := strings.Cut(field, "="); node.Text(item, key) != value {
			return false
		}
	}
	return true
}

// Resolve returns the path with indices for its items, or nil if n lacks one of them.
func Resolve(n *node.Node, path node.Path) node.Path {
	resolved := slices.Clone(path)
	for i, step := range path {
		if isItem(step) {
			index := slices.IndexFunc(node.Items(n), func(item *node.Node) bool { return matches(item, step) })
			if index < 0 {
				return nil
			}
			resolved[i] = strconv.Itoa(index)
		}
		n = node.Get(n, resolved[i])
	}
	return resolved
}

func get(n *node.Node, path node.Path) *node.Node {
	if at := Resolve(n, path); at != nil {
		return node.Get(n, at...)
	}
	return nil
}

func split(path node.Path) (parent node.Path, last string) {
	return path[:len(path)-1], path[len(path)-1]
}

// Apply returns n with the change and no record of it. Below an item that n lacks, it changes nothing.
func (c Change) Apply(n *node.Node) *node.Node {
	at := Resolve(n, c.Path)
	switch {
	case c.Value == nil:
		return without(n, at)
	case at != nil:
		return node.With(n, withCommentsOf(node.Get(n, at...), c.Value), at...)
	case c.First:
		return insert(n, c.Path, 0, c.Value)
	}
	parent, _ := split(c.Path)
	return insert(n, c.Path, len(node.Items(get(n, parent))), c.Value)
}

// insert adds the item that path names to its list.
func insert(n *node.Node, path node.Path, index int, item *node.Node) *node.Node {
	parent, _ := split(path)
	at := Resolve(n, parent)
	if at == nil {
		return n
	}
	list := node.Get(n, at...)
	items := node.Items(list)
	if len(items) == 0 {
		// An empty list is written in flow style, which its items should not inherit.
		return node.With(n, withCommentsOf(list, node.List(item)), at...)
	}
	return node.With(n, node.WithContent(list, slices.Insert(slices.Clone(items), min(index, len(items)), item)), at...)
}

func without(n *node.Node, at node.Path) *node.Node {
	if at == nil {
		return n
	}
	parent, _ := split(at)
	return withCommentAbove(node.Without(n, at...), parent, comments(node.Get(n, at...)))
}
