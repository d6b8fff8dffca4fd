package live

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate/adopt"
)

func (a agent) managedFields() []*node.Node {
	return node.Items(node.Get(a.Node, "metadata", "managedFields"))
}

// fieldsOfSveltos returns the FieldsV1 tree of what Sveltos has applied to the agent, or nil.
func (a agent) fieldsOfSveltos() *node.Node {
	for _, entry := range a.managedFields() {
		if node.Text(entry, "manager") == sveltos.FieldManager && node.Text(entry, "operation") == "Apply" {
			return node.Get(entry, "fieldsV1")
		}
	}
	return nil
}

// isEdited reports whether a command such as kubectl scale or kubectl set has written to the spec, which takes the field from Sveltos.
func (a agent) isEdited() bool {
	return slices.ContainsFunc(a.managedFields(), func(entry *node.Node) bool {
		spec := node.Get(entry, "fieldsV1", "f:spec")
		if spec == nil || node.Text(entry, "operation") != "Update" {
			return false
		}
		return !node.Equal(node.Without(spec, "f:template", "f:metadata", "f:annotations", "."), restartFields)
	})
}

// restartFields are the fields of the spec that kubectl rollout restart owns.
var restartFields = node.With(node.Map(), node.Map(), "f:template", "f:metadata", "f:annotations", "f:"+adopt.RestartedAt)

// asSent returns the Deployment that Sveltos applied, as far as it still owns it, or nil if it has applied none.
func (a agent) asSent() *node.Node {
	fields := a.fieldsOfSveltos()
	if fields == nil {
		return nil
	}
	sent := owned(a.Node, fields)
	for _, path := range []node.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		sent = node.With(sent, node.Get(a.Node, path...), path...)
	}
	if node.Get(sent, "spec", "replicas") == nil {
		sent = node.With(sent, node.Int(1), "spec", "replicas") // Scaling took the field. Unset, it would be 1 too.
	}
	// A fieldRef is owned as a whole, with the apiVersion that the server adds to it.
	return node.Rewrite(sent, func(ref *node.Node) *node.Node { return node.Without(ref, "apiVersion") },
		"spec", "template", "spec", "containers", node.Each, "env", node.Each, "valueFrom", "fieldRef")
}

// sentEmpty are the structs that a client may send as {}. It then owns the field, and the server fills it with defaults.
var sentEmpty = []string{"strategy", "resources", "securityContext"}

// owned returns the part of a value that a FieldsV1 tree names. A field without children is owned as a whole.
func owned(value, fields *node.Node) *node.Node {
	if len(fields.Content) == 0 || node.IsScalar(value) {
		return value
	}
	var kept []*node.Node
	for key, child := range node.Fields(value) {
		switch below := node.Get(fields, "f:"+key); {
		case below == nil:
		case len(below.Content) == 0 && slices.Contains(sentEmpty, key):
			kept = append(kept, node.String(key), node.Map())
		default:
			kept = append(kept, node.String(key), owned(child, below))
		}
	}
	for _, item := range node.Items(value) {
		if below := fieldsOfItem(item, fields); below != nil {
			kept = append(kept, owned(item, below))
		}
	}
	return node.WithContent(value, kept)
}

// fieldsOfItem finds a list item in a FieldsV1 tree, which names it by its key fields (k:) or by its value (v:).
func fieldsOfItem(item, fields *node.Node) *node.Node {
	for element, below := range node.Fields(fields) {
		form, text, _ := strings.Cut(element, ":")
		id, err := node.FromJSON([]byte(text))
		if err == nil && (form == "k" && hasFields(item, id) || form == "v" && node.Equal(item, id)) {
			return below
		}
	}
	return nil
}

func hasFields(item, keys *node.Node) bool {
	for key, value := range node.Fields(keys) {
		if node.Text(item, key) != value.Value {
			return false
		}
	}
	return true
}
