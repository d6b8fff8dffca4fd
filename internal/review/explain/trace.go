package explain

import (
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// Action is what a cause did to a field.
type Action string

// The things that can happen to a field.
const (
	Set     Action = "set"
	Changed Action = "changed"
	// Restated is a write of the value that the field already had.
	Restated Action = "restated"
	// Extended is text of several lines that gained more.
	Extended Action = "extended"
	Removed  Action = "removed"
)

// cell is the history of one field of an object. It follows a list item that moves, and is kept after the field is removed.
type cell struct {
	// key is a mapping's key, or the index that a list item last had.
	key    string
	isItem bool
	// name is a list item's name, if all of its list have one.
	name     string
	value    *node.Node
	children []*cell
	writes   []write
}

// write is one step's effect on a scalar, or on an empty mapping or list.
type write struct {
	step   int
	action Action
	value  *node.Node
}

func trace(steps []generate.Step) *cell {
	root := &cell{}
	for i, step := range steps {
		root.advance(step.Node, i)
		for _, path := range step.Wrote {
			if c := root.at(path); c != nil && isLeaf(c.value) && c.writes[len(c.writes)-1].step != i {
				c.writes = append(c.writes, write{i, Restated, c.value})
			}
		}
	}
	return root
}

func isLeaf(n *node.Node) bool { return n != nil && len(n.Content) == 0 }

func (c *cell) at(path node.Path) *cell {
	for _, key := range path {
		i := slices.IndexFunc(c.children, func(child *cell) bool { return child.value != nil && child.key == key })
		if i < 0 {
			return nil
		}
		c = c.children[i]
	}
	return c
}

func (c *cell) advance(value *node.Node, step int) {
	old := c.value
	if c.value = value; old == value {
		return
	}
	c.record(old, step)
	next := map[*cell]*node.Node{}
	for key, field := range node.Fields(value) {
		next[c.field(key)] = field
	}
	if node.IsList(value) {
		for i, item := range c.align(value) {
			next[item] = value.Content[i]
		}
	}
	for _, child := range c.children {
		child.advance(next[child], step)
	}
}

func (c *cell) record(old *node.Node, step int) {
	switch {
	case !isLeaf(c.value) && c.value != nil:
		c.writes = nil // A collection's history is that of its fields.
	case c.value == nil && isLeaf(old):
		c.writes = append(c.writes, write{step, Removed, nil})
	case c.value == nil, isLeaf(old) && node.Equal(old, c.value):
	case !isLeaf(old):
		c.writes = append(c.writes, write{step, Set, c.value})
	case len(c.writes) == 1 && c.writes[0].step == 0 && old.Value == flagOf(c.value)+"=":
		c.writes = []write{{step, Set, c.value}} // Filling in a template's empty flag sets it, and overrides nothing.
	case extends(c.value.Value, old.Value):
		c.writes = append(c.writes, write{step, Extended, c.value})
	default:
		c.writes = append(c.writes, write{step, Changed, c.value})
	}
}

// extends reports whether text contains every line of a multi-line old, in order.
func extends(text, old string) bool {
	missing := slices.Collect(strings.Lines(old))
	several := len(missing) > 1
	for line := range strings.Lines(text) {
		if len(missing) > 0 && line == missing[0] {
			missing = missing[1:]
		}
	}
	return several && len(missing) == 0
}

func (c *cell) field(key string) *cell {
	for _, child := range c.children {
		if !child.isItem && child.key == key {
			return child
		}
	}
	c.children = append(c.children, &cell{key: key})
	return c.children[len(c.children)-1]
}

// flagOf returns --v of the argument --v=5, and "" for what is no flag.
func flagOf(n *node.Node) string {
	if flag, _, _ := strings.Cut(node.Text(n), "="); strings.HasPrefix(flag, "-") {
		return flag
	}
	return ""
}

// align matches the items of a list with the previous step's: by value, then name or flag, then index. An unmatched item gets a new cell.
func (c *cell) align(list *node.Node) []*cell {
	items, names := list.Content, delta.Names(list)
	identity := func(n *node.Node) string { return node.Text(n, "name") + flagOf(n) }
	matchers := []func(old *cell, i int) bool{
		func(old *cell, i int) bool { return old.value != nil && node.Equal(old.value, items[i]) },
		func(old *cell, i int) bool {
			return identity(items[i]) != "" && identity(old.value) == identity(items[i])
		},
		func(old *cell, i int) bool { return names != nil && old.name == names[i] },
		func(old *cell, i int) bool {
			return old.value != nil && old.key == strconv.Itoa(i) && node.Text(old.value, "name")+node.Text(items[i], "name") == ""
		},
	}
	cells, free := make([]*cell, len(items)), slices.Clone(c.children)
	for _, alike := range matchers {
		for i := range items {
			if cells[i] != nil {
				continue
			}
			if j := slices.IndexFunc(free, func(old *cell) bool { return old.isItem && alike(old, i) }); j >= 0 {
				cells[i] = free[j]
				free = slices.Delete(free, j, j+1)
			}
		}
	}
	for i := range cells {
		if cells[i] == nil {
			cells[i] = &cell{isItem: true}
		}
		cells[i].key, cells[i].name = strconv.Itoa(i), ""
		if names != nil {
			cells[i].name = names[i]
		}
	}
	c.children = slices.Concat(cells, free)
	return cells
}

// below returns the path of the cell, given its parent's.
func (c *cell) below(parent string) string {
	if c.name != "" {
		return parent + "[name=" + c.name + "]"
	}
	return delta.Join(parent, c.key)
}

// walk visits the cell and all below it.
func (c *cell) walk(path string, visit func(path string, c *cell)) {
	visit(path, c)
	for _, child := range c.children {
		child.walk(child.below(path), visit)
	}
}
