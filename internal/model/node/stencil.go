package node

import "slices"

// Stencil is a tree in which some strings are slots. It stands for all the trees that differ only in those.
type Stencil struct {
	Tree *Node
	// Slots are told by their address. Each may be in the tree any number of times.
	Slots []*Node

	root *branch
	// uses counts the places of the slots, and copies and children the nodes on the way to them and their content.
	uses, copies, children int
}

// SlotPrefix begins the value of every slot, and no text that Kubernetes accepts as a name, label or argument.
const SlotPrefix = "\x00"

// NewSlot returns a string that stands for a value.
func NewSlot(name string) *Node { return String(SlotPrefix + name) }

// branch is a node on the way to a slot.
type branch struct {
	node *Node
	// index is the node's place in its parent's content.
	index int
	// below is empty for a slot.
	below []*branch
	slot  int
}

// NewStencil returns the stencil of a tree.
func NewStencil(tree *Node, slots []*Node) *Stencil {
	s := &Stencil{Tree: tree, Slots: slots}
	s.root = s.find(tree, 0)
	return s
}

func (s *Stencil) find(n *Node, index int) *branch {
	if slot := slices.Index(s.Slots, n); slot >= 0 {
		s.uses++
		return &branch{node: n, index: index, slot: slot}
	}
	var below []*branch
	for i, child := range n.Content {
		if b := s.find(child, i); b != nil {
			below = append(below, b)
		}
	}
	if below == nil {
		return nil
	}
	s.copies, s.children = s.copies+1, s.children+len(n.Content)
	return &branch{node: n, index: index, below: below}
}

// Uses returns how many places of the tree are slots.
func (s *Stencil) Uses() int { return s.uses }

// Fill returns the tree with a value for each slot. It copies each node on the way to a slot
// once, where a series of With would copy the upper ones again and again.
func (s *Stencil) Fill(values []string) *Node {
	if s.root == nil {
		return s.Tree
	}
	f := filler{values, make([]Node, 0, s.copies+s.uses), make([]*Node, 0, s.children)}
	return f.fill(s.root)
}

// filler takes all that one tree needs from two allocations.
type filler struct {
	values   []string
	nodes    []Node
	children []*Node
}

func (f *filler) fill(b *branch) *Node {
	f.nodes = append(f.nodes, *b.node)
	n := &f.nodes[len(f.nodes)-1]
	if b.below == nil {
		n.Value = f.values[b.slot]
		return n
	}
	start := len(f.children)
	f.children = append(f.children, n.Content...)
	n.Content = slices.Clip(f.children[start:])
	for _, child := range b.below {
		n.Content[child.index] = f.fill(child)
	}
	return n
}
