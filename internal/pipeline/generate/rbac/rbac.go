// Package rbac builds typed roles and bindings, so that generators can keep their rules as tables.
package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rule returns the rule for three lists of words, in their own order. The group "core" stands for "".
func Rule(groups, resources, verbs string) rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{APIGroups: strings.Fields(groups), Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
	for i, group := range rule.APIGroups {
		if group == "core" {
			rule.APIGroups[i] = ""
		}
	}
	return rule
}

// Role returns a Role, or a ClusterRole if meta has no namespace.
func Role(meta metav1.ObjectMeta, rules []rbacv1.PolicyRule) any {
	if meta.Namespace == "" {
		return &rbacv1.ClusterRole{TypeMeta: typeMeta("ClusterRole"), ObjectMeta: meta, Rules: rules}
	}
	return &rbacv1.Role{TypeMeta: typeMeta("Role"), ObjectMeta: meta, Rules: rules}
}

// Binding returns a RoleBinding to the named Role or, if meta has no namespace,
// a ClusterRoleBinding to the named ClusterRole.
func Binding(meta metav1.ObjectMeta, role string, subjects ...rbacv1.Subject) any {
	if meta.Namespace == "" {
		ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
		return &rbacv1.ClusterRoleBinding{TypeMeta: typeMeta("ClusterRoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}
	return &rbacv1.RoleBinding{TypeMeta: typeMeta("RoleBinding"), ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
}

// ServiceAccount returns the subject for a service account.
func ServiceAccount(namespace, name string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

// Covers reports whether one of a rule's lists names the word, or has the wildcard.
func Covers(list []string, word string) bool {
	return slices.Contains(list, word) || slices.Contains(list, "*")
}
