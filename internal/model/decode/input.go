package decode

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Input decodes an input, less its status. An unknown field is an error in
// precast's own kinds, and a warning in upstream's, since upstream grows.
func Input[T any](o *object.Object) (*T, finding.List) {
	typed := new(T)
	var findings finding.List
	for _, problem := range Into(node.Without(node.Without(o.Node, "status"), "metadata", "managedFields"), typed) {
		code := finding.InvalidField
		if problem.Unknown && o.Group != schemas.Group {
			code = finding.UnknownField
		}
		findings.Add(finding.New(code, finding.At(o, problem.Path...), "%s", problem.Message).WithFix("%s", problem.Fix))
	}
	return typed, findings
}
