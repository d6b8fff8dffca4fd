package kinds

import (
	"iter"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

type groupKind struct{ group, kind string }

// facts is what Kubernetes does with the objects of one kind.
type facts struct {
	podSpec node.Path
	// restarts is set if new pods take the place of the old ones when the pod template changes.
	restarts bool
	// immutable has the fields that the API server refuses to change.
	immutable []string
	// rollingUpdate is a field that the API server fills in, and then refuses beside another type of strategy.
	rollingUpdate node.Path
	// freezable is set if the field "immutable: true" freezes an object's data.
	freezable bool
	// readyAtOnce is set if an object has no status to wait for.
	readyAtOnce bool
}

const rbacGroup = "rbac.authorization.k8s.io"

var inTemplate = node.Path{"spec", "template", "spec"}

var factsOf = map[groupKind]facts{
	{"", "ConfigMap"}:             {readyAtOnce: true, freezable: true},
	{"", "Pod"}:                   {podSpec: node.Path{"spec"}},
	{"", "PodTemplate"}:           {podSpec: node.Path{"template", "spec"}},
	{"", "ReplicationController"}: {podSpec: inTemplate},
	{"", "Secret"}:                {readyAtOnce: true, freezable: true, immutable: []string{"type"}},
	{"", "ServiceAccount"}:        {readyAtOnce: true},
	{"apps", "DaemonSet"}:         {podSpec: inTemplate, restarts: true, immutable: []string{"spec.selector"}},
	{"apps", "Deployment"}: {
		podSpec: inTemplate, restarts: true, immutable: []string{"spec.selector"}, rollingUpdate: node.Path{"spec", "strategy", "rollingUpdate"},
	},
	{"apps", "ReplicaSet"}: {podSpec: inTemplate, immutable: []string{"spec.selector"}},
	{"apps", "StatefulSet"}: {
		podSpec: inTemplate, restarts: true, rollingUpdate: node.Path{"spec", "updateStrategy", "rollingUpdate"},
		immutable: []string{"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	},
	{"argoproj.io", "Rollout"}:        {podSpec: inTemplate, restarts: true},
	{"batch", "CronJob"}:              {podSpec: node.Path{"spec", "jobTemplate", "spec", "template", "spec"}},
	{"batch", "Job"}:                  {podSpec: inTemplate, restarts: true, immutable: []string{"spec.selector", "spec.template"}},
	{rbacGroup, "ClusterRole"}:        {readyAtOnce: true},
	{rbacGroup, "ClusterRoleBinding"}: {readyAtOnce: true, immutable: []string{"roleRef"}},
	{rbacGroup, "Role"}:               {readyAtOnce: true},
	{rbacGroup, "RoleBinding"}:        {readyAtOnce: true, immutable: []string{"roleRef"}},
}

func of(id object.ID) facts { return factsOf[groupKind{id.Group, id.Kind}] }

// PodSpecPath returns where objects of a kind keep their pod spec, or nil if they run no pods.
// The path is shared: extend it with Child.
func PodSpecPath(id object.ID) node.Path { return of(id).podSpec }

// RestartsPods reports whether a change to spec.template, or a replacement of the object, gives it new pods.
func RestartsPods(id object.ID) bool { return of(id).restarts }

// RollingUpdatePath returns the field that must go when a workload switches to another strategy, or nil. The path is shared.
func RollingUpdatePath(id object.ID) node.Path { return of(id).rollingUpdate }

// HasReadiness is false for kinds that are ready as soon as they exist.
func HasReadiness(id object.ID) bool { return !of(id).readyAtOnce }

// ImmutableFields returns the dotted paths of the fields that the API server refuses to change.
// markedImmutable says whether the existing object has "immutable: true". The caller must not change the result.
func ImmutableFields(id object.ID, markedImmutable bool) []string {
	kind := of(id)
	if kind.freezable && markedImmutable {
		return append([]string{"immutable", "data", "binaryData", "stringData"}, kind.immutable...)
	}
	return kind.immutable
}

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

// Image is one place where a pod spec names an image.
type Image struct {
	Path node.Path
	// Holder is "container" or "volume", and Name is the holder's.
	Holder, Name string
	Reference    string
}

// Images returns those of an object's containers, and then those of its image volumes.
func Images(id object.ID, n *node.Node) []Image {
	var images []Image
	add := func(holder string, at node.Path, item *node.Node, field ...string) {
		if reference := node.Text(item, field...); reference != "" {
			images = append(images, Image{at.Child(field...), holder, node.Text(item, "name"), reference})
		}
	}
	for at, container := range Containers(id, n) {
		add("container", at, container, "image")
	}
	if spec := PodSpecPath(id); spec != nil {
		volumes := spec.Child("volumes")
		for i, volume := range node.Items(node.Get(n, volumes...)) {
			add("volume", volumes.Index(i), volume, "image", "reference")
		}
	}
	return images
}
