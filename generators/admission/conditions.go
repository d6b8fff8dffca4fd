package admission

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	chain "precast.dev/precast/internal/domain/admission"
)

// requestNamespace is CEL. The field is absent for a cluster-scoped object.
const requestNamespace = "(has(request.namespace) ? request.namespace : '')"

// ownRightsExempt lets the install's ClusterRole and binding through, which no namespace selector does.
// A webhook that is down could otherwise not be given the rights that it needs to start.
func (i *install) ownRightsExempt(rules []admissionv1.RuleWithOperations) []admissionv1.MatchCondition {
	const group = "rbac.authorization.k8s.io"
	coversRights := func(r admissionv1.RuleWithOperations) bool {
		return r.APIGroups[0] == wildcard || r.APIGroups[0] == group
	}
	if !slices.ContainsFunc(rules, coversRights) {
		return nil
	}
	return []admissionv1.MatchCondition{{
		Name: "not-its-own-rights",
		Expression: "!(request.kind.group == '" + group + "' && request.kind.kind.startsWith('Cluster') && " +
			"has(request.name) && request.name == '" + i.name + "')",
	}}
}

// recordExempt lets the set's record through, in every shard. The shim writes it before all else, also to mend or remove the webhook.
func (i *install) recordExempt(c calls) []admissionv1.MatchCondition {
	name, namespace, isSealed := i.in.Set()
	if !isSealed || i.exempts(namespace) || len(c[everything])+len(c[resource{Name: "configmaps"}]) == 0 {
		return nil
	}
	return []admissionv1.MatchCondition{{
		Name: "not-the-sets-record",
		Expression: "!(request.kind.group == '' && request.kind.kind == 'ConfigMap' && " + requestNamespace + " == " + strconv.Quote(namespace) +
			" && has(request.name) && request.name.matches(" + strconv.Quote("^"+regexp.QuoteMeta(name)+"(-[0-9]+)?$") + "))",
	}}
}

// upkeep is what a cluster must go on doing for a webhook to start: elect its controllers,
// hear from its nodes, check access, and give a Service its address.
var upkeep = []struct{ expression, kinds string }{
	{"request.kind.group == 'coordination.k8s.io' && " + requestNamespace + " in ['kube-system', 'kube-node-lease']", "Lease"},
	{"request.kind.group in ['authentication.k8s.io', 'authorization.k8s.io']", "TokenReview SelfSubjectReview SubjectAccessReview " +
		"LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"},
	{"request.kind.kind == 'IPAddress' && request.userInfo.username == 'system:apiserver'", "IPAddress"},
}

// controlPlaneExempt keeps upkeep out of a wildcard rule, except where an entry asks for its kind by name.
func controlPlaneExempt(c calls, entries []chain.EntryReach) []admissionv1.MatchCondition {
	if len(c[everything]) == 0 {
		return nil
	}
	var terms []string
	for _, u := range upkeep {
		if !slices.ContainsFunc(entries, func(reach chain.EntryReach) bool {
			return !reach.AllKinds && slices.ContainsFunc(strings.Fields(u.kinds), reach.Kinds)
		}) {
			terms = append(terms, "!("+u.expression+")")
		}
	}
	return condition("not-the-control-plane", terms, " && ")
}

// filteredNamespaces spares the namespaces that no entry is for. A selector could not hold a pattern.
func filteredNamespaces(entries []chain.EntryReach) []admissionv1.MatchCondition {
	var terms []string
	for _, reach := range entries {
		if reach.Namespaces.Expression == nil {
			return nil
		}
		term := requestNamespace + ".matches(" + strconv.Quote(reach.Namespaces.Expression.String()) + ")"
		if reach.Namespaces.Negated {
			term = "!" + term
		}
		terms = append(terms, term)
	}
	return condition("in-a-plugins-namespace", slices.Compact(slices.Sorted(slices.Values(terms))), " || ")
}

// exemptUsers spares those whom every entry exempts, so that they can also work while the webhook is down.
func exemptUsers(entries []chain.EntryReach) []admissionv1.MatchCondition {
	list := func(names []string) string {
		quoted := make([]string, len(names))
		for n, name := range names {
			quoted[n] = strconv.Quote(name)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	var terms []string
	for _, reach := range entries {
		var exempt []string
		if len(reach.ExemptUsers) > 0 {
			exempt = append(exempt, "has(request.userInfo.username) && request.userInfo.username in "+list(reach.ExemptUsers))
		}
		if len(reach.ExemptGroups) > 0 {
			exempt = append(exempt, "has(request.userInfo.groups) && request.userInfo.groups.exists(g, g in "+list(reach.ExemptGroups)+")")
		}
		if len(exempt) == 0 {
			return nil
		}
		terms = append(terms, "!("+strings.Join(exempt, " || ")+")")
	}
	return condition("not-an-exempt-user", slices.Compact(slices.Sorted(slices.Values(terms))), " || ")
}

func condition(name string, terms []string, operator string) []admissionv1.MatchCondition {
	if len(terms) == 0 {
		return nil
	}
	return []admissionv1.MatchCondition{{Name: name, Expression: strings.Join(terms, operator)}}
}
