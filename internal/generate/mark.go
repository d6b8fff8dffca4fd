package generate

import (
	"strings"

	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

const syncOptionsAnnotation = "argocd.argoproj.io/sync-options"

var (
	sourceKey, syncOptionsKey = node.String(object.SourceAnnotation), node.String(syncOptionsAnnotation)

	keepOptions, agentOptions = node.String("Prune=false,Delete=false"), node.String("Prune=false,Delete=false,ServerSideApply=true")

	keepMarks = []*node.Node{
		node.String("client.lifecycle.config.k8s.io/deletion"), node.String("detach"),
		node.String("kustomize.toolkit.fluxcd.io/prune"), node.String("disabled"),
	}
)

// Mark puts the object's marks on a tree of it. They go on after every patch and edit.
func (o *Object) Mark(n *node.Node) *node.Node {
	annotations := node.Get(n, "metadata", "annotations")
	marks := make([]*node.Node, 0, 8)
	if o.Agent {
		marks = append(append(marks, syncOptionsKey, withOwnOptions(agentOptions, annotations)), keepMarks...)
	} else if o.Is("", "Secret") || o.Is("", "Namespace") {
		marks = append(append(marks, syncOptionsKey, withOwnOptions(keepOptions, annotations)), keepMarks...)
	}
	marked := node.Map(append(marks, sourceKey, node.String(o.Source.String()))...)
	if annotations != nil {
		for key, value := range node.Fields(marked) {
			annotations = node.With(annotations, value, key)
		}
		marked = annotations
	}
	return node.With(n, marked, "metadata", "annotations")
}

// IsMark reports whether a label or annotation is precast's own, or one of its marks against pruning.
func IsMark(key string) bool {
	return strings.HasPrefix(key, object.KeyPrefix) || key == syncOptionsAnnotation || node.Get(node.Map(keepMarks...), key) != nil
}

// withOwnOptions keeps the user's sync options, except those that precast sets.
func withOwnOptions(ours, annotations *node.Node) *node.Node {
	for option := range strings.SplitSeq(node.Text(annotations, syncOptionsAnnotation), ",") {
		option = strings.TrimSpace(option)
		if name, _, _ := strings.Cut(option, "="); option != "" && !strings.Contains(","+ours.Value, ","+name+"=") {
			ours = node.String(ours.Value + "," + option)
		}
	}
	return ours
}
