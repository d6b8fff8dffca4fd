package patch

import (
	"strings"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

// Format returns a ConfigMap data value with the fields patch and target. An empty target matches every object.
func Format(body string, target Target) string {
	var parts []*node.Node
	for _, part := range TargetParts {
		if value := target.Value(part); value != "" {
			parts = append(parts, node.String(string(part)), node.String(value))
		}
	}
	return string(emit.Document(nil, node.Map(node.String("patch"), node.String(body), node.String("target"), node.Map(parts...))))
}

// FormatOperations returns a JSON patch as YAML. It starts with "- ", so a remove of an absent field is skipped.
func FormatOperations(ops []Operation) string {
	var text []byte
	for _, op := range ops {
		text = emit.Item(text, operationNode(op))
	}
	return string(text)
}

func operationNode(op Operation) *node.Node {
	n := node.Map(node.String("op"), node.String(op.Op))
	if op.readsFrom() {
		n = node.With(n, node.String(op.From), "from")
	}
	hasValue := op.takesValue() && op.Value != nil
	if hasValue && endsInLineBreak(op.Value) {
		n = node.With(n, op.Value, "value") // Ahead of path, because kustomize trims the end of a patch.
	}
	n = node.With(n, node.String(op.Path), "path")
	if hasValue {
		n = node.With(n, op.Value, "value")
	}
	return n
}

func endsInLineBreak(n *node.Node) bool {
	for len(n.Content) > 0 {
		n = n.Content[len(n.Content)-1]
	}
	return strings.HasSuffix(n.Value, "\n")
}
