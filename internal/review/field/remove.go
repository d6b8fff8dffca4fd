package field

import (
	"strconv"

	"precast.dev/precast/internal/model/node"
)

// RemoveFrom returns the tree without the fields that the path names.
// A star is every key or item, and a path that names no item of a list means all of them.
func (p Path) RemoveFrom(n *node.Node) *node.Node {
	if rest := p.remove(n, p.Steps); rest != nil {
		return rest
	}
	return node.Map()
}

// remove returns nil if the steps name n itself.
func (p Path) remove(n *node.Node, steps []Step) *node.Node {
	if len(steps) == 0 {
		return nil
	}
	content, isChanged := make([]*node.Node, 0, len(n.Content)), false
	keep := func(old, rest *node.Node, key ...*node.Node) {
		if isChanged = isChanged || rest != old; rest != nil {
			content = append(append(content, key...), rest)
		}
	}
	for i, child := range n.Content {
		switch {
		case node.IsMap(n) && i%2 == 1:
			keep(child, p.removeFromField(n.Content[i-1].Value, child, steps), n.Content[i-1])
		case node.IsList(n) && steps[0].isItem(i, child):
			keep(child, p.remove(child, steps[1:]))
		case node.IsList(n):
			keep(child, p.remove(child, steps))
		}
	}
	if !isChanged {
		return n
	}
	return node.WithContent(n, content)
}

// removeFromField tries each number of steps as the key, since a key may have dots.
func (p Path) removeFromField(key string, value *node.Node, steps []Step) *node.Node {
	for count := 1; count <= len(steps) && steps[0].By == ""; count++ {
		if joined := p.Join(steps[:count]); joined == key || joined == node.Each {
			return p.remove(value, steps[count:])
		}
	}
	return value
}

func (s Step) isItem(index int, item *node.Node) bool {
	if s.By != "" {
		return node.Text(item, s.By) == s.Text
	}
	return s.Text == "" || s.Text == node.Each || s.Text == strconv.Itoa(index) || s.Text == node.Text(item, "name")
}
