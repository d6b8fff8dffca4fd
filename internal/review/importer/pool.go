package importer

import (
	"encoding/binary"
	"sync"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// NewFilter returns the input filter for one export. A fleet's agents are nearly alike,
// so it has their pod templates share all that is equal.
func NewFilter() func(*object.Object) *object.Object {
	var lock sync.Mutex
	shared := pool{}
	return func(o *object.Object) *object.Object {
		if o = keep(o); o == nil || !isDeployment(o) {
			return o
		}
		lock.Lock()
		defer lock.Unlock()
		return o.WithNode(node.Rewrite(o.Node, func(n *node.Node) *node.Node { return shared.intern(n).node }, "spec", "template"))
	}
}

// pool holds one copy of each distinct tree.
type pool map[content]pooled

// content has a scalar's text, or the numbers of a collection's children.
type content struct {
	isList, isMap bool
	tag, text     string
}

type pooled struct {
	node   *node.Node
	number uint64
}

func (p pool) intern(n *node.Node) pooled {
	if n == nil {
		return pooled{}
	}
	key := content{isList: node.IsList(n), isMap: node.IsMap(n), tag: n.Tag, text: n.Value}
	var numbers []byte
	children := make([]*node.Node, len(n.Content))
	for i, child := range n.Content {
		known := p.intern(child)
		children[i], numbers = known.node, binary.AppendUvarint(numbers, known.number)
	}
	if len(children) > 0 {
		key.text = string(numbers)
	}
	known, found := p[key]
	if !found {
		if known = (pooled{node: n, number: uint64(len(p))}); len(children) > 0 {
			known.node = node.WithContent(n, children)
		}
		p[key] = known
	}
	return known
}
