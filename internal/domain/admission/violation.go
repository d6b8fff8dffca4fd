package admission

import "precast.dev/precast/internal/model/node"

// Violation is one fault of an object, at the field that has it or lacks it.
type Violation struct {
	Path    node.Path
	Message string
}

// at returns a denial with the fields that it is about.
func (o outcome) at(violations []Violation) outcome {
	o.violations = violations
	return o
}
