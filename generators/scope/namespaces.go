package scope

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/pipeline/generate/rbac"
)

// withOwnNamespaces trades the rights to list and watch all Namespaces, with which the proxy would pass such requests
// through, for the right to get each of the controller's own.
func withOwnNamespaces(granted rights) rights {
	narrowed := rights{namespaced: appendNew(granted.namespaced, []rbacv1.PolicyRule{rbac.Rule("core", "namespaces", "get")})}
	for _, rule := range granted.cluster {
		namespaces, rest := partition(rule, func(group, resource string) bool {
			return (group == "" || group == wildcard) && resource == "namespaces"
		})
		if len(namespaces) == 0 || len(rule.ResourceNames) > 0 {
			narrowed.cluster = append(narrowed.cluster, rule)
			continue
		}
		narrowed.cluster = append(narrowed.cluster, rest...)
		verbs := slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool { return verb == "list" || verb == "watch" })
		if slices.Contains(verbs, wildcard) {
			verbs = []string{"create", "delete", "get", "patch", "update"}
		}
		if namespaces[0].Verbs = verbs; len(verbs) > 0 {
			narrowed.cluster = append(narrowed.cluster, namespaces[0])
		}
	}
	return narrowed
}
