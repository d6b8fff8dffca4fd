package kinds

import (
	"iter"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

type groupKind struct{ group, kind string }

var inTemplate = node.Path{"spec", "template", "spec"}

var podSpecs = map[groupKind]node.Path{
	{"", "Pod"}:                        {"spec"},
	{"", "PodTemplate"}:                {"template", "spec"},
	{"", "ReplicationController"}:      inTemplate,
	{"apps", "DaemonSet"}:              inTemplate,
	{"apps", "Deployment"}:             inTemplate,
	{"apps", "ReplicaSet"}:             inTemplate,
	{"apps", "StatefulSet"}:            inTemplate,
	{"batch", "CronJob"}:               {"spec", "jobTemplate", "spec", "template", "spec"},
	{"batch", "Job"}:                   inTemplate,
	{schemas.RolloutsGroup, "Rollout"}: inTemplate,
}

// PodSpecPath returns where objects of a kind keep their pod spec, or nil if they run no pods.
// The path is shared: extend it with Child.
func PodSpecPath(id object.ID) node.Path { return podSpecs[groupKind{id.Group, id.Kind}] }

// Containers yields the path and the tree of each init, ordinary and ephemeral container of an object.
func Containers(id object.ID, n *node.Node) iter.Seq2[node.Path, *node.Node] {
	return func(yield func(node.Path, *node.Node) bool) {
		spec := PodSpecPath(id)
		if spec == nil {
			return
		}
		for _, field := range []string{"initContainers", "containers", "ephemeralContainers"} {
			list := spec.Child(field)
			for i, container := range node.Items(node.Get(n, list...)) {
				if !yield(list.Index(i), container) {
					return
				}
			}
		}
	}
}
