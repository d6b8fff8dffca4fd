package node

import "slices"

// WithContent returns a copy of the mapping or sequence n with other children. It keeps the slice.
func WithContent(n *Node, content []*Node) *Node {
	changed := *n
	changed.Content = content
	return &changed
}

// With returns n with value at path. A parent that is missing, or cannot hold
// the next step, becomes a mapping; a new key goes last.
func With(n, value *Node, path ...string) *Node {
	if len(path) == 0 {
		return value
	}
	if i := Position(n, path[0]); i >= 0 {
		return WithChild(n, i, With(n.Content[i], value, path[1:]...))
	}
	key, child := String(path[0]), With(nil, value, path[1:]...)
	if !IsMap(n) {
		return Map(key, child)
	}
	return WithContent(n, slices.Concat(n.Content, []*Node{key, child}))
}

// Without returns n without the field or item at path, and n itself if there is none.
func Without(n *Node, path ...string) *Node {
	if len(path) == 0 {
		return n
	}
	i := Position(n, path[0])
	switch {
	case i < 0:
		return n
	case len(path) > 1:
		return WithChild(n, i, Without(n.Content[i], path[1:]...))
	case IsMap(n):
		return WithContent(n, slices.Concat(n.Content[:i-1], n.Content[i+1:]))
	default:
		return WithContent(n, slices.Concat(n.Content[:i], n.Content[i+1:]))
	}
}

// Append returns n with items added to the list at path, which it makes if need be.
func Append(n *Node, items []*Node, path ...string) *Node {
	return With(n, List(slices.Concat(Items(Get(n, path...)), items)...), path...)
}

// Each stands for every item or value in the pattern of Rewrite.
const Each = "*"

// Rewrite replaces every node that pattern reaches by what change makes of it.
// It returns n itself when change returns each of its arguments.
func Rewrite(n *Node, change func(*Node) *Node, pattern ...string) *Node {
	switch {
	case n == nil:
		return nil
	case len(pattern) == 0:
		return change(n)
	case pattern[0] != Each:
		if i := Position(n, pattern[0]); i >= 0 {
			return WithChild(n, i, Rewrite(n.Content[i], change, pattern[1:]...))
		}
		return n
	}
	result := n
	for i, child := range n.Content {
		if IsMap(n) && i%2 == 0 {
			continue
		}
		if changed := Rewrite(child, change, pattern[1:]...); changed != child {
			if result == n {
				result = WithContent(n, slices.Clone(n.Content))
			}
			result.Content[i] = changed
		}
	}
	return result
}

// WithChild returns n with child in place of n.Content[i].
func WithChild(n *Node, i int, child *Node) *Node {
	if n.Content[i] == child {
		return n
	}
	content := slices.Clone(n.Content)
	content[i] = child
	return WithContent(n, content)
}
