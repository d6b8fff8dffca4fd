package admission

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/schemas"
)

const (
	mutatePath   = "/mutate"
	validatePath = "/validate"
	wildcard     = "*"

	opCreate, opUpdate, opConnect = string(admissionv1.Create), string(admissionv1.Update), string(admissionv1.Connect)
)

var everything = resource{Group: wildcard, Name: wildcard}

// calls are the operations on each resource that the API server must send to one route.
type calls map[resource][]string

// callsTo also returns the reach of the entries that the calls are for.
func (i *install) callsTo(route string) (c calls, entries []chain.EntryReach) {
	c = calls{}
	entries = i.callDiscovered(c)
	for n, entry := range i.spec.Plugins {
		reach := chain.Reach(entry)
		if route == mutatePath && !reach.Mutates || route == validatePath && !reach.Validates {
			continue
		}
		isCalled := false
		for _, r := range i.reachable(n, reach) {
			if slices.ContainsFunc(subRoutes(r), func(sub string) bool { return reach.Endpoint(route + "/" + sub) }) {
				c.add(r, reach.Operations)
				i.noteParent(r, reach)
				isCalled = true
			}
		}
		if isCalled {
			entries = append(entries, reach)
		}
	}
	return c, entries
}

// subRoutes are those of veradco's that a request for the resource may count as.
func subRoutes(r resource) []string {
	routes := []string{"pods", "deployments", "daemonsets", "statefulsets", "others"}
	switch {
	case r == everything:
		return routes
	case slices.Contains(routes, kinds.Plural(r.Kind)):
		return []string{kinds.Plural(r.Kind)}
	}
	return []string{"others"}
}

// reachable returns the resources that an entry may run on.
func (i *install) reachable(n int, reach chain.EntryReach) []resource {
	entry := i.spec.Plugins[n]
	unfiltered := entry
	unfiltered.Kinds = ""
	isOpen := chain.Reach(unfiltered).AllKinds && !namesKnownKinds(entry.Kinds, i.resources)
	var found []resource
	if isOpen {
		found = append(found, everything)
		i.out.Findings.Add(finding.New(chain.WebhookMatchesEveryKind, i.entryAt(n, "kinds"),
			"is not a list of known kinds, so the webhook is called for every kind on behalf of %s", i.entryName(n)))
		readsSize := entry.CEL != nil && chain.Mentions(entry.CEL, "replicas")
		if entry.Builtin == "" && (!reach.AllKinds || readsSize) && slices.Contains(reach.Operations, opUpdate) {
			i.bypassed(n, "kinds", "add its CustomResourceDefinition to the inputs", "scaling a kind that precast does not know gets past "+i.entryName(n))
		}
	}
	for _, r := range i.resources {
		// The wildcard leaves out subresources, which an entry gets only by asking for CONNECT.
		if reach.Kinds(r.Kind) && (!isOpen || isConnection(r) && entry.Operations != "") {
			found = append(found, r)
		}
	}
	return append(found, i.subresources(n, reach)...)
}

func (c calls) add(r resource, operations []string) {
	key := resource{Group: r.Group, Name: r.Name}
	for _, operation := range operations {
		exists := isConnection(r) == (operation == opConnect) && (!isUpdateOnly(r) || operation == opUpdate)
		if exists && !slices.Contains(c[key], operation) {
			c[key] = append(c[key], operation)
		}
	}
}

// rules has one rule for each group and set of operations, less what the wildcard covers.
func (c calls) rules() []admissionv1.RuleWithOperations {
	resources := map[string][]string{}
	for r, operations := range c {
		if r != everything && !strings.Contains(r.Name, "/") {
			operations = slices.DeleteFunc(slices.Clone(operations), func(operation string) bool { return slices.Contains(c[everything], operation) })
		}
		if len(operations) > 0 {
			key := r.Group + " " + strings.Join(slices.Sorted(slices.Values(operations)), " ")
			resources[key] = append(resources[key], r.Name)
		}
	}
	var rules []admissionv1.RuleWithOperations
	for _, key := range slices.Sorted(maps.Keys(resources)) {
		group, operations, _ := strings.Cut(key, " ")
		rule := admissionv1.RuleWithOperations{Rule: admissionv1.Rule{
			APIGroups: []string{group}, APIVersions: []string{wildcard}, Resources: slices.Sorted(slices.Values(resources[key])),
			Scope: new(admissionv1.AllScopes), // kubectl compares the list whole, so a default that is left out looks like a change.
		}}
		for operation := range strings.FieldsSeq(operations) {
			rule.Operations = append(rule.Operations, admissionv1.OperationType(operation))
		}
		rules = append(rules, rule)
	}
	return rules
}

// webhookConfiguration serves for both kinds, since a mutating webhook has the fields of a validating one, and one more.
type webhookConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Webhooks []anyWebhook `json:"webhooks"`
}

type anyWebhook struct {
	admissionv1.ValidatingWebhook `json:",inline"`

	ReinvocationPolicy admissionv1.ReinvocationPolicyType `json:"reinvocationPolicy,omitempty"`
}

// addConfigurations adds those that have a rule.
func (i *install) addConfigurations() {
	for n := range i.spec.Plugins {
		i.checkPodRule(n)
	}
	isCalled := false
	for _, phase := range []struct{ kind, route string }{
		{"MutatingWebhookConfiguration", mutatePath}, {"ValidatingWebhookConfiguration", validatePath},
	} {
		c, entries := i.callsTo(phase.route)
		if len(c) == 0 {
			continue
		}
		meta := i.clusterMeta()
		if i.CertManager != nil {
			meta.Annotations = map[string]string{"cert-manager.io/inject-ca-from": i.namespace() + "/" + i.name}
		}
		kind := metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: phase.kind}
		hook := anyWebhook{ValidatingWebhook: i.webhook(phase.route, c, entries)}
		if phase.route == mutatePath {
			hook.ReinvocationPolicy = admissionv1.IfNeededReinvocationPolicy // A later webhook may add a container.
		}
		i.add(&webhookConfiguration{kind, meta, lettingNodesJoin(hook, c, entries)})
		if *hook.FailurePolicy == admissionv1.Fail && c.startPods() {
			i.gates = append(i.gates, entries...)
		}
		isCalled = true
	}
	if !isCalled {
		i.out.Findings.Add(finding.New(chain.AdmissionPolicyDoubt, i.at("webhook"), "no plugin matches any request, so nothing calls the webhook"))
	}
}

func (i *install) webhook(route string, c calls, entries []chain.EntryReach) admissionv1.ValidatingWebhook {
	rules := c.rules()
	exempt := slices.Compact(slices.Sorted(slices.Values(append([]string{i.namespace()}, i.ExemptNamespaces...))))
	hook := admissionv1.ValidatingWebhook{
		Name:         i.source.Name + ".admission." + schemas.Group,
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: i.namespace(), Name: i.name, Path: &route}},
		Rules:        rules,
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: exempt},
		}},
		MatchConditions: slices.Concat(i.ownRightsExempt(rules), i.discoveryRightsExempt(), i.recordExempt(c),
			controlPlaneExempt(c, entries), filteredNamespaces(entries), exemptUsers(entries)),
		FailurePolicy: new(admissionv1.Fail), SideEffects: new(admissionv1.SideEffectClassNone),
		TimeoutSeconds: i.TimeoutSeconds, AdmissionReviewVersions: []string{"v1"},
	}
	if i.spec.FailurePolicy == schemas.FailurePolicyIgnore || !slices.ContainsFunc(entries, func(reach chain.EntryReach) bool { return reach.Enforced }) {
		hook.FailurePolicy = new(admissionv1.Ignore)
	}
	if len(i.chain.Skipped) > 0 || chain.Discovers(i.spec) {
		hook.SideEffects = new(admissionv1.SideEffectClassNoneOnDryRun)
	}
	return hook
}
