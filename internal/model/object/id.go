// Package object holds a Kubernetes object as precast sees it: an identity, an
// immutable tree, and the place it was read from.
package object

import (
	"cmp"
	"strings"
)

// ID tells one object of a cluster from all others.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns KIND/NAMESPACE/NAME, or KIND/NAME where there is no namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// Is reports whether the object is of that API group and kind.
func (id ID) Is(group, kind string) bool { return id.Group == group && id.Kind == kind }

func (id ID) self() ID { return id }

// IDs returns the set of IDs of any values that embed one.
func IDs[T interface{ self() ID }](items []T) map[ID]bool {
	ids := make(map[ID]bool, len(items))
	for _, item := range items {
		ids[item.self()] = true
	}
	return ids
}

// Group returns the API group of an apiVersion.
func Group(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found {
		return ""
	}
	return group
}

// Version returns the version of an apiVersion.
func Version(apiVersion string) string { return apiVersion[strings.Index(apiVersion, "/")+1:] }

// Compare is the order of all output: what others depend on first, then by kind, namespace and name.
func Compare(a, b ID) int {
	if a.Kind != b.Kind || a.Group != b.Group {
		return cmp.Or(cmp.Compare(a.Stage(), b.Stage()), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
	}
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

// Stage ranks kinds so that an object depends only on those of earlier stages.
func (id ID) Stage() int {
	switch id.Kind {
	case "Namespace", "CustomResourceDefinition":
		return 0
	case "ServiceAccount", "ClusterRole", "Role", "Secret", "ConfigMap", "PriorityClass", "ResourceQuota", "LimitRange":
		return 1
	case "ClusterRoleBinding", "RoleBinding", "Service", "NetworkPolicy":
		return 2
	case "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod":
		return 4
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		return 5
	}
	return 3 // Custom kinds: a cluster must exist before its agents, or their operator deletes them as orphans.
}
