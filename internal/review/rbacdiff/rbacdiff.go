// Package rbacdiff tells what each RBAC subject gains and loses between two states of one cluster.
package rbacdiff

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Change is what one subject gains and loses.
type Change struct {
	// Subject is ServiceAccount/NAMESPACE/NAME, User/NAME, Group/NAME, or, for a built-in or unbound
	// role, "holders of ClusterRole NAME" or "holders of Role NAMESPACE/NAME".
	Subject string  `json:"subject"`
	Gained  []Right `json:"gained,omitempty"`
	Lost    []Right `json:"lost,omitempty"`
}

// Compare returns the changes, sorted by subject. It passes over objects that are not RBAC.
// A right that the other side covers, by a wildcard, a wider scope or a group that
// the subject is always in, is neither gained nor lost.
func Compare(before, after []*object.Object) []Change {
	before, after = onlyRBAC(before), onlyRBAC(after)
	if slices.EqualFunc(before, after, func(a, b *object.Object) bool { return node.Equal(a.Node, b.Node) }) {
		return nil
	}
	old, current := readPolicies(before, after)
	subjects := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(current))
	slices.Sort(subjects)
	var changes []Change
	for _, subject := range slices.Compact(subjects) {
		change := Change{
			Subject: subject,
			Gained:  group(current[subject].minus(old.effective(subject))),
			Lost:    group(old[subject].minus(current.effective(subject))),
		}
		if len(change.Gained)+len(change.Lost) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

func onlyRBAC(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o.Group != rbacv1.GroupName })
}

// Scope says where a right holds.
type Scope string

// The scopes.
const (
	AllNamespaces Scope = "allNamespaces"
	// InNamespaces is those that the right lists.
	InNamespaces Scope = "namespaces"
	// Cluster is for what is in no namespace, such as nodes and URLs.
	Cluster Scope = "cluster"
	// WhereBound is for the holders of a ClusterRole, and for a RoleBinding that names no namespace.
	WhereBound Scope = "whereBound"
)

// Right is each of Verbs on each of Resources or URLs, or else whatever Role grants.
type Right struct {
	Verbs []string `json:"verbs,omitempty"`
	// Resources are spelt as kubectl does: pods, pods/log, deployments.apps/scale.
	// The wildcards are *.*, *.apps and *.core.
	Resources []string `json:"resources,omitempty"`
	Names     []string `json:"resourceNames,omitempty"`
	URLs      []string `json:"nonResourceURLs,omitempty"`
	// Role stands for rules that are not among the objects, as in "ClusterRole view".
	Role       string   `json:"role,omitempty"`
	Scope      Scope    `json:"scope"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Except lists the namespaces in which the subject has the right both before and after.
	Except []string `json:"exceptNamespaces,omitempty"`
	// Partial says that the subject has a narrower part of the right both before and after.
	Partial bool `json:"partial,omitempty"`
}

// String returns a phrase to follow "gains" or "loses": get, list on pods in all namespaces except team-a.
func (r Right) String() string {
	text := r.what() + " " + r.where()
	if r.Partial {
		text += ", apart from narrower rights that stay"
	}
	return text
}

func (r Right) what() string {
	if r.Role != "" {
		return "whatever " + r.Role + " grants"
	}
	verbs, targets := strings.Join(r.Verbs, ", "), strings.Join(r.Resources, ", ")
	if verbs == wildcard {
		verbs = "every verb"
	}
	switch {
	case len(r.URLs) > 0:
		targets = "URL " + strings.Join(r.URLs, ", ")
	case targets == "*.*":
		targets = "every resource"
	}
	if len(r.Names) > 0 {
		targets += " named " + strings.Join(r.Names, ", ")
	}
	return verbs + " on " + targets
}

func (r Right) where() string {
	switch {
	case r.Scope == Cluster:
		return "cluster-wide"
	case r.Scope == WhereBound:
		return "where it is bound"
	case r.Scope == InNamespaces:
		return "in " + strings.Join(r.Namespaces, ", ")
	case len(r.Except) > 0:
		return "in all namespaces except " + strings.Join(r.Except, ", ")
	}
	return "in all namespaces"
}
