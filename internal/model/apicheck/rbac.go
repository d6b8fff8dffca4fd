package apicheck

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/model/node"
)

func (c *checker) role(role *rbacv1.Role) {
	for i, rule := range role.Rules {
		path := node.Path{"rules"}.Index(i)
		c.rule(path, rule)
		c.forbid(path.Child("nonResourceURLs"), len(rule.NonResourceURLs) > 0, "in a Role")
	}
}

func (c *checker) clusterRole(role *rbacv1.ClusterRole) {
	for i, rule := range role.Rules {
		c.rule(node.Path{"rules"}.Index(i), rule)
	}
	if role.AggregationRule == nil {
		return
	}
	list, selectors := node.Path{"aggregationRule", "clusterRoleSelectors"}, role.AggregationRule.ClusterRoleSelectors
	c.require(list, len(selectors) > 0)
	for i := range selectors {
		c.selector(list.Index(i), &selectors[i])
	}
}

func (c *checker) rule(path node.Path, rule rbacv1.PolicyRule) {
	c.require(path.Child("verbs"), len(rule.Verbs) > 0)
	if len(rule.NonResourceURLs) > 0 {
		c.forbid(path.Child("nonResourceURLs"), len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0, "in a rule for resources")
		return
	}
	c.require(path.Child("apiGroups"), len(rule.APIGroups) > 0)
	c.require(path.Child("resources"), len(rule.Resources) > 0)
}

func (c *checker) roleBinding(binding *rbacv1.RoleBinding) {
	c.roleRef(binding.RoleRef, "ClusterRole", "Role")
	for i, subject := range binding.Subjects {
		c.subject(node.Path{"subjects"}.Index(i), subject)
	}
}

func (c *checker) clusterRoleBinding(binding *rbacv1.ClusterRoleBinding) {
	c.roleRef(binding.RoleRef, "ClusterRole")
	for i, subject := range binding.Subjects {
		path := node.Path{"subjects"}.Index(i)
		c.subject(path, subject)
		c.require(path.Child("namespace"), subject.Kind != rbacv1.ServiceAccountKind || subject.Namespace != "")
	}
}

func (c *checker) roleRef(ref rbacv1.RoleRef, roleKinds ...string) {
	enum(c, node.Path{"roleRef", "apiGroup"}, ref.APIGroup, rbacv1.GroupName)
	requiredEnum(c, node.Path{"roleRef", "kind"}, ref.Kind, roleKinds...)
	c.requiredText(node.Path{"roleRef", "name"}, ref.Name, pathSegment)
}

func (c *checker) subject(path node.Path, subject rbacv1.Subject) {
	requiredEnum(c, path.Child("kind"), subject.Kind, rbacv1.GroupKind, rbacv1.ServiceAccountKind, rbacv1.UserKind)
	c.require(path.Child("name"), subject.Name != "")
	if subject.Kind == rbacv1.ServiceAccountKind {
		c.text(path.Child("name"), subject.Name, subdomain)
		c.forbid(path.Child("apiGroup"), subject.APIGroup != "", "for a ServiceAccount")
	} else {
		enum(c, path.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
	}
}
