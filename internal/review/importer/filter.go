package importer

import (
	"crypto/sha256"
	"slices"
	"sync"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/internal/pipeline/registry"
)

// Names returns those of the generators that can import.
func Names() (names []string) {
	for _, d := range registry.Definitions {
		if d.Importer != nil {
			names = append(names, d.Name)
		}
	}
	return names
}

// NewFilter returns the input filter for one export. It drops what no generator wants, Secrets included. With names, only those generators count.
// A fleet's agents are nearly alike, so their pod templates and managed fields share equal subtrees to save memory.
func NewFilter(only ...string) func(*object.Object) *object.Object {
	var shared pool
	return func(o *object.Object) *object.Object {
		if !slices.ContainsFunc(registry.Definitions, func(d generate.Definition) bool {
			return d.Importer != nil && (len(only) == 0 || slices.Contains(only, d.Name)) && d.Importer.Wants(o)
		}) {
			return nil
		}
		n := node.Without(node.Without(o.Node, "status"), "binaryData")
		n = node.Without(n, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
		if adopt.IsDeployment(o) {
			n = node.Rewrite(n, shared.intern, "spec", "template")
			n = node.Rewrite(n, shared.intern, "metadata", "managedFields", node.Each, "fieldsV1")
		} else {
			n = node.Without(n, "metadata", "managedFields")
		}
		return o.WithNode(n)
	}
}

// pool holds one copy of each distinct tree, by the digest of its JSON.
type pool struct{ trees sync.Map }

func (p *pool) intern(n *node.Node) *node.Node {
	if n == nil {
		return nil
	}
	key := sha256.Sum256(node.JSON(n))
	if known, found := p.trees.Load(key); found {
		return known.(*node.Node)
	}
	if children := slices.Clone(n.Content); len(children) > 0 {
		for i, child := range children {
			children[i] = p.intern(child)
		}
		n = node.WithContent(n, children)
	}
	p.trees.Store(key, n)
	return n
}
