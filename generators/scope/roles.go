package scope

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/rbac"
)

const (
	clusterRoleKind    = "ClusterRole"
	clusterBindingKind = "ClusterRoleBinding"
)

// builtInRoles are those of Kubernetes' own ClusterRoles that controllers need and a RoleBinding cannot grant.
var builtInRoles = map[string]rights{
	"system:auth-delegator": {cluster: []rbacv1.PolicyRule{
		rbac.Rule("authentication.k8s.io", "tokenreviews", "create"),
		rbac.Rule("authorization.k8s.io", "subjectaccessreviews", "create"),
	}},
}

// role holds the rules of a ClusterRole, as far as the inputs show them.
type role struct {
	rights
	// incomplete says why the ClusterRole may have more rules than these. It is empty if all are known.
	incomplete string
	findings   finding.List
}

func (w *world) clusterRole(name string) *resource {
	return w.byID[object.ID{Group: rbacv1.GroupName, Kind: clusterRoleKind, Name: name}]
}

func (c controller) readRole(name string) role {
	r := c.clusterRole(name)
	if r == nil {
		if known, found := builtInRoles[name]; found {
			return role{rights: known}
		}
		return role{incomplete: "is not among the inputs"}
	}
	var read role
	c.collectRules(&read, r, map[*resource]bool{})
	return read
}

// collectRules adds the rules of r, and those of the ClusterRoles that it aggregates.
func (c controller) collectRules(into *role, r *resource, seen map[*resource]bool) {
	seen[r] = true
	typed, findings := decodeAs[rbacv1.ClusterRole](r)
	into.findings.Add(findings...)
	if typed.AggregationRule != nil {
		into.incomplete = "aggregates roles that may not all be among the inputs"
		for _, part := range c.ofKind(rbacv1.GroupName, clusterRoleKind) {
			if !seen[part] && aggregates(typed.AggregationRule, part) {
				c.collectRules(into, part, seen)
			}
		}
	}
	for i, rule := range typed.Rules {
		placed, unknown := splitByScope(c.kinds, rule)
		into.add(placed)
		if len(unknown) > 0 {
			into.findings.Add(finding.New(scope.RuleNotPlaced, c.at(r, node.Path{"rules"}.Index(i)...),
				"%s gets %s only in its namespaces, and so loses access to any of these that are cluster-scoped", c.deployment.ID, finding.Enumerate(unknown)))
		}
	}
}

func aggregates(rule *rbacv1.AggregationRule, part *resource) bool {
	var partLabels labels.Labels = object.Labels{Node: node.Get(part.tree(), "metadata", "labels")}
	return slices.ContainsFunc(rule.ClusterRoleSelectors, func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(partLabels)
	})
}

// decodeAs decodes strictly: ignoring an unknown field, such as a misspelt resourceNames, would widen its rule.
func decodeAs[T any](r *resource) (*T, finding.List) {
	typed := new(T)
	var findings finding.List
	for _, problem := range decode.Into(object.Desired(r.tree()), typed) {
		findings.Add(finding.New(finding.InvalidField, finding.At(r.input, problem.Path...), "%s", problem.Message).WithFix("%s", problem.Fix))
	}
	return typed, findings
}
