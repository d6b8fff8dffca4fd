package admission

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

// purpose is what an update is for, as far as that excuses what was wrong with the object before it.
type purpose int

const (
	// changing is any request that has no excuse.
	changing purpose = iota
	// shrinking only scales down, or removes finalizers from an object that stays.
	shrinking
	// finishing carries out what was admitted earlier: a deletion, or the spec that a controller works from.
	finishing
)

const controllerAccounts = "system:serviceaccount:kube-system:"

// controllers are those of kube-controller-manager that update objects. They are named one by one, since kube-system
// is also home to tools that write what users tell them to. The autoscaler is missing for that reason.
var controllers = strings.Fields(`attachdetach-controller cronjob-controller daemon-set-controller deployment-controller
	endpoint-controller endpointslice-controller endpointslicemirroring-controller expand-controller generic-garbage-collector
	job-controller namespace-controller node-controller persistent-volume-binder pod-garbage-collector pv-protection-controller
	pvc-protection-controller replicaset-controller replication-controller resource-claim-controller service-cidrs-controller
	service-controller statefulset-controller ttl-controller volumeattributesclass-protection-controller`)

// isController goes by who was authenticated, as anyone can write an ownerReference.
func isController(username string) bool {
	name, isAccount := strings.CutPrefix(username, controllerAccounts)
	return isAccount && slices.Contains(controllers, name) || username == "system:kube-controller-manager" || username == "system:kube-scheduler"
}

var (
	finalizers = node.Path{"metadata", "finalizers"}
	sizes      = []node.Path{{"spec", "replicas"}, {"spec", "parallelism"}}
	// bookkeeping changes along with any update.
	bookkeeping = []node.Path{
		{"metadata", "managedFields"},
		{"metadata", "generation"},
		{"metadata", "resourceVersion"},
		{"metadata", "annotations", corev1.LastAppliedConfigAnnotation},
	}
	// rolloutNotes are what Argo Rollouts writes on a ReplicaSet that it scales down, or is about to.
	rolloutNotes = []node.Path{
		{"metadata", "annotations", "rollout.argoproj.io/desired-replicas"},
		{"metadata", "annotations", "scale-down-deadline"},
	}
)

// purpose looks at the request as it was sent, before any edit.
func (r *review) purpose() purpose {
	if r.Operation != "UPDATE" {
		return changing
	}
	sent, _ := r.sent.tree()
	stored, _ := r.old.tree()
	if sent == nil || stored == nil {
		return changing
	}
	if isController(r.User.Username) {
		return finishing
	}
	reduced := r.reductions(stored, sent)
	ignored := slices.Concat(reduced, bookkeeping)
	if isTerminating(stored) {
		ignored = append(ignored, node.Path{"status"})
	}
	switch {
	case len(reduced) == 0 || !node.Equal(apartFrom(stored, ignored), apartFrom(sent, ignored)):
		return changing
	case isTerminating(stored):
		return finishing
	}
	return shrinking
}

// reductions returns the fields by which an update winds the object down.
func (c *call) reductions(stored, sent *node.Node) (paths []node.Path) {
	had, has := node.Items(node.Get(stored, finalizers...)), node.Items(node.Get(sent, finalizers...))
	isNew := func(f *node.Node) bool {
		return !slices.ContainsFunc(had, func(other *node.Node) bool { return node.Equal(f, other) })
	}
	if len(has) < len(had) && !slices.ContainsFunc(has, isNew) {
		paths = append(paths, finalizers)
	}
	for _, size := range sizes {
		// A Scale leaves out a size of zero.
		before, _ := strconv.Atoi(node.Text(stored, size...))
		after, err := strconv.Atoi(node.Text(sent, size...))
		if after < before && (err == nil || c.Kind == "Scale") {
			paths = append(paths, size)
		}
	}
	for _, note := range rolloutNotes {
		if c.Kind == "ReplicaSet" && node.Text(stored, note...) != node.Text(sent, note...) {
			paths = append(paths, note)
		}
	}
	return paths
}

// apartFrom returns an object without some fields, and without the mappings that held nothing else.
func apartFrom(tree *node.Node, paths []node.Path) *node.Node {
	for _, path := range paths {
		tree = node.Without(tree, path...)
		if parent := path[:len(path)-1]; len(parent) > 0 {
			if rest := node.Get(tree, parent...); rest != nil && len(rest.Content) == 0 {
				tree = node.Without(tree, parent...)
			}
		}
	}
	return tree
}
