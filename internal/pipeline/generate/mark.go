package generate

import (
	"strings"

	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Mark puts the object's keep marks, traits and source on a tree of it. They go on after every patch and edit.
func (o *Object) Mark(n *node.Node) *node.Node {
	marks := o.Marks
	if marks == (keep.Marks{}) && (o.Is("", "Secret") || o.Is("", "Namespace")) {
		marks = keep.Always
	}
	metadata := node.Get(n, "metadata")
	return node.With(n, o.withTraits(marks.Join(node.Get(metadata, "annotations")), node.Get(metadata, "labels")), "metadata", "annotations")
}

// IsMark reports whether a label or annotation is precast's own, or one that it writes for other tools.
func IsMark(key string) bool {
	return strings.HasPrefix(key, object.KeyPrefix) || keep.IsMark(key) || key == SyncWaveAnnotation
}
