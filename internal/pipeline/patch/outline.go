package patch

import (
	"strconv"

	"precast.dev/precast/internal/model/node"
)

// Outline returns a text that is equal for patches which differ only in plain values that are known to be valid where they land.
// Such patches touch the same fields, and give objects that are equally valid.
func (p *Patch) Outline() string {
	if p.IsMerge() {
		return p.merge.directive + string(node.JSON(outline(p.merge.changes, nil)))
	}
	items := []*node.Node{node.Bool(p.skipsAbsentRemoves)}
	for _, s := range p.steps {
		value := s.Value
		if s.Op != opTest {
			value = outline(value, s.path)
		}
		items = append(items, node.List(node.String(s.Op), node.String(s.Path), node.String(s.From), value))
	}
	return string(node.JSON(node.List(items...)))
}

var anyValue = node.NewSlot("value")

func outline(n *node.Node, path node.Path) *node.Node {
	if n == nil {
		return nil
	}
	if node.IsString(n) && isShortLine(n.Value) {
		if accepts := ruleAt(path); accepts != nil && accepts(n.Value) && !namesItem(path) {
			return anyValue
		}
	}
	result := n
	for i, child := range n.Content {
		if node.IsList(n) {
			result = node.WithChild(result, i, outline(child, append(path, strconv.Itoa(i))))
		} else if i%2 == 1 {
			result = node.WithChild(result, i, outline(child, append(path, n.Content[i-1].Value)))
		}
	}
	return result
}
