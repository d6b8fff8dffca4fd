package keep

import (
	"encoding/json"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// ProtectedAnnotation says that precast put the keep marks on an input, so that a later pass can take them off.
// It holds "true", or a JSON object of what the user had written in the marks' annotations.
// It is apart from precast.dev/original, which precast-shim run also writes to live clusters.
const ProtectedAnnotation = "precast.dev/protected"

// Protect returns an input with the keep marks.
func Protect(n *node.Node) *node.Node {
	annotations := node.Get(n, "metadata", "annotations")
	record, written := "true", map[string]string{}
	for key, value := range node.Fields(annotations) {
		if IsMark(key) {
			written[key] = node.Text(value)
		}
	}
	if len(written) > 0 {
		record = string(node.JSON(node.StringMap(written)))
	}
	return object.WithAnnotation(node.With(n, Always.Join(annotations), "metadata", "annotations"), ProtectedAnnotation, record)
}

// Unprotect undoes Protect. A mark that the user has changed since stays as it is.
func Unprotect(n *node.Node) (*node.Node, error) {
	record := node.Text(n, "metadata", "annotations", ProtectedAnnotation)
	if record == "" {
		return n, nil
	}
	var written map[string]string
	if record != "true" {
		if err := json.Unmarshal([]byte(record), &written); err != nil {
			return n, err
		}
	}
	added := map[string]bool{ProtectedAnnotation: true}
	for key := range node.Fields(Always.annotations) {
		was, hadValue := written[key]
		switch {
		case node.Text(n, "metadata", "annotations", key) != Always.joined(key, was):
		case hadValue:
			n = object.WithAnnotation(n, key, was)
		default:
			added[key] = true
		}
	}
	return object.WithoutAnnotations(n, func(key string) bool { return added[key] }), nil
}
