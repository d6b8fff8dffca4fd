package node

import "slices"

// Stencil is a tree with slots. Filling it copies each node on the way to a slot
// once, where a series of With would copy the upper ones again and again.
type Stencil struct {
	node *Node
	// index is the node's place in its parent's content.
	index int
	// children lead to slots. A stencil without any is a slot.
	children []*Stencil
}

// NewStencil returns the stencil whose slots are the nodes of n that isSlot picks, or nil if there are none.
func NewStencil(n *Node, isSlot func(*Node) bool) *Stencil {
	s := &Stencil{node: n}
	if isSlot(n) {
		return s
	}
	for i, child := range n.Content {
		if below := NewStencil(child, isSlot); below != nil {
			below.index = i
			s.children = append(s.children, below)
		}
	}
	if s.children == nil {
		return nil
	}
	return s
}

// Fill returns the tree with what value makes of each slot.
func (s *Stencil) Fill(value func(slot *Node) *Node) *Node {
	if s.children == nil {
		return value(s.node)
	}
	content := slices.Clone(s.node.Content)
	for _, child := range s.children {
		content[child.index] = child.Fill(value)
	}
	return WithContent(s.node, content)
}
