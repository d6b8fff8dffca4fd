package patch

import "precast.dev/precast/internal/model/node"

const (
	// maxText is all that a ConfigMap holds.
	maxText = 1 << 20
	// A tree weighs its text plus nodeWeight a node. An agent weighs about a hundredth of maxWeight.
	maxWeight  = 4 << 20
	nodeWeight = 128
	maxDepth   = 100

	overLimit = "over the limit of 32,000 keys and values, 4 MiB or 100 levels"
)

// budget is the weight still allowed. It stops aliases and copies from multiplying a short text.
type budget int

func (b *budget) spend(n *node.Node, depth int) bool {
	*b -= budget(nodeWeight + len(n.Value))
	return *b >= 0 && depth <= maxDepth
}

func (b *budget) spendTree(n *node.Node, depth int) bool {
	if !b.spend(n, depth) {
		return false
	}
	for _, child := range n.Content {
		if !b.spendTree(child, depth+1) {
			return false
		}
	}
	return true
}

// excerpt spells a value for a message.
func excerpt(n *node.Node) string {
	const longest = 80
	text := []rune(string(node.JSON(n)))
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}
