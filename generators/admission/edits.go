package admission

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// withSteps returns the object after a policy's edits. A predicted object also remembers what it was before them.
func withSteps(before *generate.Object, steps []generate.Step) *generate.Object {
	after := before.WithSteps(steps...)
	if before.Predicted {
		after.BeforeAdmission = cmp.Or(before.BeforeAdmission, before)
	}
	return after
}

// rebased returns after in the key order of before, sharing all that is equal.
// An edit then shows in a diff as itself, and an edited fleet stays small in memory.
func rebased(before, after *node.Node) *node.Node {
	var content []*node.Node
	switch {
	case node.Equal(before, after):
		return before
	case node.IsMap(before) && node.IsMap(after):
		for key, old := range node.Fields(before) {
			if value := node.Get(after, key); value != nil {
				content = append(content, node.String(key), rebased(old, value))
			}
		}
		for key, value := range node.Fields(after) {
			if node.Get(before, key) == nil {
				content = append(content, node.String(key), value)
			}
		}
	case node.IsList(before) && node.IsList(after):
		content = slices.Clone(node.Items(after))
		for i, old := range node.Items(before)[:min(len(content), len(before.Content))] {
			content[i] = rebased(old, content[i])
		}
	default:
		return after
	}
	return node.WithContent(before, content)
}
