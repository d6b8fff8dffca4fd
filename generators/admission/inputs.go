package admission

import (
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/undo"
)

// editedInputs returns the inputs that are applied with precast's edits, such as a Deployment with the proxy.
func editedInputs(in *generate.Inputs, edits []generate.Edit) []*generate.Object {
	changes := map[object.ID][]undo.Change{}
	for _, edit := range edits {
		changes[edit.Object] = append(changes[edit.Object], edit.Change())
	}
	var edited []*generate.Object
	for _, input := range in.Objects {
		if changes[input.ID] == nil || !input.IsApplied() || in.GeneratedOnly {
			continue
		}
		edited = append(edited, &generate.Object{ID: input.ID, Source: input, Build: func() *node.Node {
			o := input
			for _, change := range changes[input.ID] {
				o = undo.Edit(o, change)
			}
			return object.Desired(o.Node)
		}})
	}
	return edited
}
