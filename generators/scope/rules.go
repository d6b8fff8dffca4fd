package scope

import (
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/kinds"
)

const wildcard = "*"

// rights holds policy rules, split into those that a Role can grant and those that need a ClusterRole.
type rights struct{ namespaced, cluster []rbacv1.PolicyRule }

func (r *rights) add(other rights) {
	r.namespaced, r.cluster = appendNew(r.namespaced, other.namespaced), appendNew(r.cluster, other.cluster)
}

func appendNew(rules, more []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	for _, rule := range more {
		if !slices.ContainsFunc(rules, func(had rbacv1.PolicyRule) bool { return reflect.DeepEqual(had, rule) }) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// splitByScope splits a rule into its namespaced and cluster-scoped parts. A resource of unknown scope is
// listed in unknown and treated as namespaced, which can grant too little but never too much.
func splitByScope(scopes kinds.Scopes, rule rbacv1.PolicyRule) (placed rights, unknown []string) {
	if len(rule.NonResourceURLs) > 0 {
		placed.cluster = []rbacv1.PolicyRule{{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs}}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			if scopes.OfResource(group, resource) == kinds.UnknownScope {
				unknown = append(unknown, schema.GroupResource{Group: group, Resource: resource}.String())
			}
		}
	}
	cluster, others := partition(rule, func(group, resource string) bool { return scopes.OfResource(group, resource) == kinds.ClusterScoped })
	return rights{namespaced: others, cluster: append(placed.cluster, cluster...)}, unknown
}

// partition splits a rule into rules for the resources that picks selects, and rules for the rest. Together they grant the same as rule.
func partition(rule rbacv1.PolicyRule, picks func(group, resource string) bool) (picked, rest []rbacv1.PolicyRule) {
	for _, group := range rule.APIGroups {
		var yes, no []string
		for _, resource := range rule.Resources {
			if picks(group, resource) {
				yes = append(yes, resource)
			} else {
				no = append(no, resource)
			}
		}
		picked, rest = withGroup(picked, rule, group, yes), withGroup(rest, rule, group, no)
	}
	return picked, rest
}

// withGroup adds a rule for one API group's resources to parts, or extends an existing rule that has the same resources.
func withGroup(parts []rbacv1.PolicyRule, rule rbacv1.PolicyRule, group string, resources []string) []rbacv1.PolicyRule {
	if len(resources) == 0 {
		return parts
	}
	for i := range parts {
		if slices.Equal(parts[i].Resources, resources) {
			parts[i].APIGroups = append(parts[i].APIGroups, group)
			return parts
		}
	}
	return append(parts, rbacv1.PolicyRule{Verbs: rule.Verbs, APIGroups: []string{group}, Resources: resources, ResourceNames: rule.ResourceNames})
}
