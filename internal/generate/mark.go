package generate

import (
	"strings"

	"precast.dev/precast/internal/keep"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

// agentMarks also ask Argo CD for server-side apply, without which it cannot share an agent with Sveltos.
var agentMarks = keep.Always.WithSyncOption("ServerSideApply=true")

// Mark puts the object's marks on a tree of it. They go on after every patch and edit.
func (o *Object) Mark(n *node.Node) *node.Node {
	var marks keep.Marks
	switch {
	case o.Agent:
		marks = agentMarks
	case o.Is("", "Secret") || o.Is("", "Namespace"):
		marks = keep.Always
	case o.OutlivesApplication:
		marks = keep.WithoutApplication
	}
	annotations := marks.Join(node.Get(n, "metadata", "annotations"))
	return node.With(n, node.With(annotations, node.String(o.Source.String()), object.SourceAnnotation), "metadata", "annotations")
}

// IsMark reports whether a label or annotation is precast's own, or one of its keep marks.
func IsMark(key string) bool { return strings.HasPrefix(key, object.KeyPrefix) || keep.IsMark(key) }
