package admission

import (
	"cmp"
	"encoding/json"
	"slices"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// edited returns the object after a policy's edits. A predicted object also remembers what it was before them.
func (r *review) edited(before *generate.Object) *generate.Object {
	after := before.WithSteps(r.edits...)
	// Objects of one shape keep having one if they get the same edits, unless those take a value from the object.
	if before.Shape != "" && !slices.ContainsFunc(r.ops, func(op plugin.PatchOperation) bool { return op.From != "" }) {
		ops, _ := json.Marshal(r.ops) // They have been applied.
		after.Shape = before.Shape + "\n" + string(ops)
		if before.Outline != "" {
			after.Outline = before.Outline + "\n" + string(ops)
		}
		for _, edit := range r.edits {
			after.Shape += "\n" + edit.Cause.Name
		}
	}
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
		content = make([]*node.Node, 0, len(after.Content))
		for i := 0; i < len(before.Content); i += 2 {
			if key := before.Content[i]; node.Get(after, key.Value) != nil {
				content = append(content, key, rebased(before.Content[i+1], node.Get(after, key.Value)))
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
