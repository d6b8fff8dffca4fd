package scope

import (
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate/rbac"
)

const selfServiceFlag = "--self-service-notification-enabled"

// isRollouts also recognises a controller that was installed from upstream's manifests or chart.
func (c controller) isRollouts() bool {
	for _, container := range kinds.Containers(c.deployment.ID, c.deployment.tree()) {
		image, _, _ := strings.Cut(node.Text(container, "image"), "@")
		repository, _, _ := strings.Cut(path.Base(image), ":")
		if repository == rollouts.Name || node.Text(container, "name") == rollouts.Name {
			return true
		}
	}
	return isManager(c.source().ID)
}

// tenantRules returns the rules for the namespaces other than the controller's own. Argo Rollouts lists
// Secrets in all namespaces, and takes any with a certain label as its kubeconfig for Istio. Without
// the right to list them, the proxy leaves a tenant's namespace out of the answer.
func (c controller) tenantRules(rules []rbacv1.PolicyRule, referred []string) []rbacv1.PolicyRule {
	if len(c.Namespaces) == 1 || !c.isRollouts() {
		return rules
	}
	var narrowed []rbacv1.PolicyRule
	for _, rule := range rules {
		secrets, rest := partition(rule, func(group, resource string) bool { return (group == "" || group == wildcard) && resource == "secrets" })
		narrowed = append(narrowed, rest...)
		if len(secrets) > 0 && rbac.Covers(rule.Verbs, "get") {
			secrets[0].Verbs = []string{"get"}
			narrowed = append(narrowed, secrets[0])
		}
	}
	c.checkSecrets(narrowed, referred)
	return narrowed
}

// checkSecrets reports the grants that cannot be narrowed: a wildcard, and ClusterRoles that are bound as they are.
func (c controller) checkSecrets(rules []rbacv1.PolicyRule, referred []string) {
	var grants []string
	for _, name := range referred {
		grants = append(grants, "ClusterRole/"+name)
	}
	if slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool {
		return rbac.Covers(r.APIGroups, "") && rbac.Covers(r.Resources, "secrets") && rbac.Covers(r.Verbs, "list") && len(r.ResourceNames) == 0
	}) {
		grants = append(grants, "a rule for all resources")
	}
	if len(grants) == 0 {
		c.checkSelfService()
		return
	}
	c.report(finding.New(scope.TenantSecretsVisible, finding.At(c.Object, "spec", "deployment"),
		"%s may let %s list its tenants' Secrets, and so let a tenant supply its kubeconfig for Istio", finding.Enumerate(grants), c.deployment.ID))
}

func (c controller) checkSelfService() {
	for at, container := range kinds.Containers(c.deployment.ID, c.deployment.tree()) {
		if rollouts.FlagIsOn(container, selfServiceFlag) {
			c.report(finding.New(scope.TenantSecretsHidden, c.at(c.deployment, at.Child("args")...),
				"%s needs to list and watch Secrets, which the controller may do only in %s", selfServiceFlag, c.deployment.Namespace))
		}
	}
}
