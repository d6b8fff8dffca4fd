package scope

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate/rbac"
	"precast.dev/precast/internal/pipeline/undo"
)

// moveRights removes the controller's ServiceAccount from its ClusterRoleBindings, and grants the same permissions in its namespaces.
func (c controller) moveRights() {
	var moved rights
	var referred []string
	isBound := false
	for _, binding := range c.ownBindings() {
		c.checkGroups(binding)
		removals := c.removals(binding)
		if len(removals) == 0 {
			continue
		}
		isBound = true
		granted := c.grantedBy(binding)
		if granted.incomplete != "" {
			referred, granted.namespaced = append(referred, roleName(binding)), nil
		}
		if c.Proxy.OwnNamespaces {
			granted.rights = withOwnNamespaces(granted.rights)
		}
		if c.owns(binding) {
			rules := node.From(append([]rbacv1.PolicyRule{}, granted.cluster...))
			c.change(c.clusterRole(roleName(binding)), c.cause("deployment"), undo.Change{Path: node.Path{"rules"}, Value: rules})
			granted.cluster = nil
		} else {
			c.change(binding, c.cause("deployment"), removals...)
		}
		moved.add(granted.rights)
	}
	if !isBound {
		c.report(finding.New(scope.ClusterRoleBindingNotFound, finding.At(c.Object, "spec", "deployment"),
			"no ClusterRoleBinding names %s, so it gets no Role, and keeps whatever the cluster grants it", c.account()))
	}
	c.grant(moved, slices.Compact(slices.Sorted(slices.Values(referred))))
}

// ownBindings returns the ClusterRoleBindings that name the controller's ServiceAccount, or one of its groups.
func (c controller) ownBindings() []*resource {
	account := c.account()
	found := slices.Concat(
		c.bindings[rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}],
		c.bindings[rbacv1.Subject{Kind: rbacv1.UserKind, Name: c.user()}])
	for _, group := range c.groups() {
		found = append(found, c.bindings[rbacv1.Subject{Kind: rbacv1.GroupKind, Name: group}]...)
	}
	slices.SortFunc(found, compareResources)
	return slices.Compact(found)
}

func (c controller) user() string {
	account := c.account()
	return "system:serviceaccount:" + account.Namespace + ":" + account.Name
}

func (c controller) groups() []string {
	return []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + c.deployment.Namespace}
}

func roleName(binding *resource) string { return node.Text(binding.tree(), "roleRef", "name") }

func subjectsOf(binding *resource) []*node.Node {
	return node.Items(node.Get(binding.tree(), "subjects"))
}

func (c controller) grantedBy(binding *resource) role {
	if _, findings := decodeAs[rbacv1.ClusterRoleBinding](binding); len(findings) > 0 {
		c.report(findings...)
		return role{}
	}
	if roleName(binding) == "" {
		c.report(finding.New(finding.InvalidField, c.at(binding, "roleRef", "name"), "is required").WithFix("name the ClusterRole"))
		return role{}
	}
	granted := c.readRole(roleName(binding))
	c.report(granted.findings...)
	if granted.incomplete != "" {
		c.report(finding.New(scope.ClusterRoleNotFound, c.at(binding, "roleRef", "name"),
			"%s %s, so RoleBindings refer to it, and %s loses the cluster-scoped rights that precast cannot see",
			roleName(binding), granted.incomplete, c.deployment.ID))
	}
	return granted
}

// removals returns the changes that remove the controller's ServiceAccount from a binding, including a subject of kind User.
func (c controller) removals(binding *resource) []undo.Change {
	account, user := c.account(), c.user()
	var changes []undo.Change
	for _, subject := range subjectsOf(binding) {
		switch kind, name := node.Text(subject, "kind"), node.Text(subject, "name"); {
		case kind == rbacv1.ServiceAccountKind && name == account.Name && node.Text(subject, "namespace") == account.Namespace:
			changes = append(changes, undo.Change{Path: node.Path{"subjects", undo.Item("kind", kind, "name", name, "namespace", account.Namespace)}})
		case kind == rbacv1.UserKind && name == user:
			changes = append(changes, undo.Change{Path: node.Path{"subjects", undo.Item("kind", kind, "name", name)}})
		}
	}
	return changes
}

// owns reports whether a binding and its ClusterRole were generated for the controller and have no other user. If so, the
// ClusterRole keeps its name and only its cluster-scoped rules, so that applying it revokes the rest.
func (c controller) owns(binding *resource) bool {
	isOwn := func(r *resource) bool {
		return r != nil && r.generated != nil && r.generated.Source.ID == c.source().ID
	}
	name := roleName(binding)
	return isOwn(binding) && isOwn(c.clusterRole(name)) && len(subjectsOf(binding)) == 1 && c.bound[name] <= 1
}

func (c controller) checkGroups(binding *resource) {
	groups := c.groups()
	for i, subject := range subjectsOf(binding) {
		group := node.Text(subject, "name")
		if node.Text(subject, "kind") != rbacv1.GroupKind || !slices.Contains(groups, group) {
			continue
		}
		if granted := c.readRole(roleName(binding)); granted.incomplete != "" || len(granted.namespaced) > 0 {
			c.report(finding.New(scope.GrantedThroughGroup, c.at(binding, node.Path{"subjects"}.Index(i)...),
				"%s keeps %s in every namespace, as a member of %s", c.account(), roleName(binding), group))
		}
	}
}

// grant generates the roles and bindings for the moved rules. The ClusterRoles in referred are bound unchanged, by a RoleBinding in each namespace.
func (c controller) grant(moved rights, referred []string) {
	account := c.account()
	subject := rbac.ServiceAccount(account.Namespace, account.Name)
	pair := func(namespace string, rules []rbacv1.PolicyRule) {
		if meta := c.meta(namespace, ""); len(rules) > 0 {
			c.add(rbac.Role(meta, rules))
			c.add(rbac.Binding(meta, meta.Name, subject))
		}
	}
	pair("", moved.cluster)
	tenantRules := c.tenantRules(moved.namespaced, referred)
	for _, namespace := range c.Namespaces {
		if namespace == account.Namespace {
			pair(namespace, moved.namespaced)
		} else {
			pair(namespace, tenantRules)
		}
		for _, name := range referred {
			binding := rbac.Binding(c.meta(namespace, ":"+name), name, subject).(*rbacv1.RoleBinding)
			binding.RoleRef.Kind = clusterRoleKind
			c.add(binding)
		}
	}
}

// meta returns the metadata of a generated role or binding, which is named after the Deployment.
func (c controller) meta(namespace, suffix string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: scope.RoleName(c.deployment.ID) + suffix}
	if c.deployment.generated != nil {
		// A manager's additionalMetadata goes on every object of its install.
		written := node.Get(c.deployment.tree(), "metadata")
		decode.Into(node.Get(written, "labels"), &meta.Labels)
		decode.Into(node.Get(written, "annotations"), &meta.Annotations)
	}
	return meta
}
