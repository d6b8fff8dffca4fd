package node

import (
	"maps"
	"slices"
	"testing"
)

// inventory gives each node of a tree spare capacity, which a careless append
// would write to, and returns the children of each as far as that capacity goes.
func inventory(n *Node, into map[*Node][]*Node) map[*Node][]*Node {
	if cap(n.Content) == len(n.Content) {
		n.Content = slices.Grow(n.Content, 4)
	}
	into[n] = slices.Clone(n.Content[:cap(n.Content)])
	for _, child := range n.Content {
		inventory(child, into)
	}
	return into
}

// countNew returns how many nodes of a tree are not among the old ones.
func countNew(n *Node, old map[*Node][]*Node) int {
	if _, shared := old[n]; shared {
		return 0
	}
	count := 1
	for _, child := range n.Content {
		count += countNew(child, old)
	}
	return count
}

func TestEditsCopyOnlyTheirPath(t *testing.T) {
	const original = `{"a":{"b":1,"c":2},"l":[{"v":1},{"v":2},{}]}`
	x := String("x")
	twoToX := func(n *Node) *Node {
		if n.Value == "2" {
			return x
		}
		return n
	}
	for name, c := range map[string]struct {
		edit     func(*Node) *Node
		want     string
		newNodes int
	}{
		"set a field":        {func(n *Node) *Node { return With(n, x, "a", "b") }, `{"a":{"b":"x","c":2},"l":[{"v":1},{"v":2},{}]}`, 3},
		"add a field":        {func(n *Node) *Node { return With(n, x, "a", "a") }, `{"a":{"b":1,"c":2,"a":"x"},"l":[{"v":1},{"v":2},{}]}`, 4},
		"add parents":        {func(n *Node) *Node { return With(n, x, "p", "q") }, `{"a":{"b":1,"c":2},"l":[{"v":1},{"v":2},{}],"p":{"q":"x"}}`, 5},
		"set below a scalar": {func(n *Node) *Node { return With(n, x, "a", "b", "q") }, `{"a":{"b":{"q":"x"},"c":2},"l":[{"v":1},{"v":2},{}]}`, 5},
		"set an item":        {func(n *Node) *Node { return With(n, x, "l", "1") }, `{"a":{"b":1,"c":2},"l":[{"v":1},"x",{}]}`, 3},
		"set the same node":  {func(n *Node) *Node { return With(n, Get(n, "a", "b"), "a", "b") }, original, 0},
		"remove a field":     {func(n *Node) *Node { return Without(n, "a", "b") }, `{"a":{"c":2},"l":[{"v":1},{"v":2},{}]}`, 2},
		"remove an item":     {func(n *Node) *Node { return Without(n, "l", "0") }, `{"a":{"b":1,"c":2},"l":[{"v":2},{}]}`, 2},
		"remove nothing":     {func(n *Node) *Node { return Without(n, "a", "q") }, original, 0},
		"append":             {func(n *Node) *Node { return Append(n, []*Node{x}, "l") }, `{"a":{"b":1,"c":2},"l":[{"v":1},{"v":2},{},"x"]}`, 3},
		"start a list":       {func(n *Node) *Node { return Append(n, []*Node{x}, "m") }, `{"a":{"b":1,"c":2},"l":[{"v":1},{"v":2},{}],"m":["x"]}`, 4},
		"rewrite in items":   {func(n *Node) *Node { return Rewrite(n, twoToX, "l", Each, "v") }, `{"a":{"b":1,"c":2},"l":[{"v":1},{"v":"x"},{}]}`, 4},
		"rewrite nothing":    {func(n *Node) *Node { return Rewrite(n, twoToX, Each, "b") }, original, 0},
		"rewrite values, not keys": {
			func(n *Node) *Node { return Rewrite(n, func(*Node) *Node { return Null() }, "a", Each) },
			`{"a":{"b":null,"c":null},"l":[{"v":1},{"v":2},{}]}`, 4,
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := parse(t, original)
			old := inventory(n, map[*Node][]*Node{})
			edited := c.edit(n)
			if got := string(JSON(edited)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if got := countNew(edited, old); got != c.newNodes {
				t.Errorf("made %d nodes, want %d", got, c.newNodes)
			}
			if string(JSON(n)) != original || !maps.EqualFunc(old, inventory(n, map[*Node][]*Node{}), slices.Equal) {
				t.Errorf("the original changed: %s", JSON(n))
			}
		})
	}
}
