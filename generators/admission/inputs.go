package admission

import (
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// editedInputs returns the inputs that are applied with precast's edits, such as a Deployment with the proxy.
func editedInputs(in *generate.Inputs, edits []generate.Edit) []*generate.Object {
	byObject := generate.GroupEdits(edits)
	var edited []*generate.Object
	for _, input := range in.Objects {
		if byObject[input.ID] == nil || !input.IsApplied() || in.GeneratedOnly {
			continue
		}
		edited = append(edited, &generate.Object{ID: input.ID, Source: input, Build: func() *node.Node {
			return object.Desired(byObject.Apply(input).Node)
		}})
	}
	return edited
}
