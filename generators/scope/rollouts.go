package scope

import (
	"path"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/workload"
)

const (
	rolloutsName    = "argo-rollouts"
	selfServiceFlag = "--self-service-notification-enabled"
)

// isRollouts also recognises a controller that was installed from upstream's manifests or chart.
func (c controller) isRollouts() bool {
	for _, container := range workload.Containers(c.deployment.ID, c.deployment.tree()) {
		image, _, _ := strings.Cut(node.Text(container, "image"), "@")
		repository, _, _ := strings.Cut(path.Base(image), ":")
		if repository == rolloutsName || node.Text(container, "name") == rolloutsName {
			return true
		}
	}
	return isManager(c.source().ID)
}

// tenantRules returns the rules for the namespaces other than the controller's own. Argo Rollouts lists
// Secrets in all namespaces, and takes any with a certain label as its kubeconfig for Istio. Without
// the right to list them, the proxy leaves a tenant's namespace out of the answer.
func (c controller) tenantRules(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	if len(c.Namespaces) == 1 || !c.isRollouts() {
		return rules
	}
	c.checkSelfService()
	var narrowed []rbacv1.PolicyRule
	for _, rule := range rules {
		secrets, rest := divide(rule, func(group, resource string) bool { return (group == "" || group == wildcard) && resource == "secrets" })
		narrowed = append(narrowed, rest...)
		if len(secrets) > 0 && (slices.Contains(rule.Verbs, "get") || slices.Contains(rule.Verbs, wildcard)) {
			secrets[0].Verbs = []string{"get"}
			narrowed = append(narrowed, secrets[0])
		}
	}
	return narrowed
}

func (c controller) checkSelfService() {
	for at, container := range workload.Containers(c.deployment.ID, c.deployment.tree()) {
		enabled := false
		for _, argument := range slices.Concat(node.Items(node.Get(container, "command")), node.Items(node.Get(container, "args"))) {
			if flag, value, hasValue := strings.Cut(node.Text(argument), "="); flag == selfServiceFlag {
				on, _ := strconv.ParseBool(value)
				enabled = on || !hasValue
			}
		}
		if enabled {
			c.report(finding.New(finding.TenantSecretsHidden, c.at(c.deployment, at.Child("args")...),
				"%s needs to list and watch Secrets, which the controller may do only in %s", selfServiceFlag, c.deployment.Namespace))
		}
	}
}
