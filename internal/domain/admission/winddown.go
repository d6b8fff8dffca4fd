package admission

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/fn/plugin"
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

const controllerAccounts, apiServer = "system:serviceaccount:kube-system:", "system:apiserver"

// controllers are those of the controller managers that update objects. They are named one by one, since kube-system
// is also home to tools that write what users tell them to. The autoscaler is missing for that reason.
var controllers = strings.Fields(`attachdetach-controller bootstrap-signer cloud-controller-manager cloud-node-controller
	clusterrole-aggregation-controller cronjob-controller daemon-set-controller deployment-controller
	endpoint-controller endpointslice-controller endpointslicemirroring-controller expand-controller generic-garbage-collector
	job-controller legacy-service-account-token-cleaner namespace-controller node-controller persistent-volume-binder
	pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller replication-controller
	resource-claim-controller root-ca-cert-publisher service-cidrs-controller service-controller statefulset-controller
	storage-version-migrator-controller ttl-controller volumeattributesclass-protection-controller`)

var (
	controllerManagers = []string{"system:kube-controller-manager", "system:cloud-controller-manager"}
	controlPlane       = append([]string{apiServer, "system:kube-scheduler"}, controllerManagers...)
)

// ControllerUser returns who a controller with that ServiceAccount in kube-system is to the API server.
func ControllerUser(account string) plugin.UserInfo {
	return plugin.UserInfo{
		Username: controllerAccounts + account,
		Groups:   []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
	}
}

// isController goes by who was authenticated, as anyone can write an ownerReference. A kubelet counts as one.
func isController(username string) bool {
	name, isAccount := strings.CutPrefix(username, controllerAccounts)
	return isAccount && slices.Contains(controllers, name) || slices.Contains(controlPlane, username) || strings.HasPrefix(username, "system:node:")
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
	switch {
	case len(reduced) == 0:
	case isTerminating(stored):
		// An operator sends a custom resource back as its Go type has it, with empty fields added or left out.
		ignored = append(ignored, node.Path{"status"})
		if node.Equal(withoutZeros(apartFrom(stored, ignored)), withoutZeros(apartFrom(sent, ignored))) {
			return finishing
		}
	case node.Equal(apartFrom(stored, ignored), apartFrom(sent, ignored)):
		return shrinking
	}
	return changing
}

// withoutZeros leaves out the fields that Go's omitempty may. It returns nil if nothing else is left.
func withoutZeros(tree *node.Node) *node.Node {
	var kept []*node.Node
	switch {
	case node.IsMap(tree):
		for key, value := range node.Fields(tree) {
			if value = withoutZeros(value); value != nil {
				kept = append(kept, node.String(key), value)
			}
		}
	case node.IsList(tree):
		for _, item := range node.Items(tree) {
			kept = append(kept, cmp.Or(withoutZeros(item), node.Null()))
		}
	case !slices.Contains([]string{"null", `""`, "0", "false"}, string(node.JSON(tree))):
		return tree
	}
	if len(kept) == 0 {
		return nil
	}
	return node.WithContent(tree, kept)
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
		if after < before && (err == nil || c.Kind == kindScale) {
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
