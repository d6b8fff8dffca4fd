package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/schemas"
)

// A celCase is judged by a ValidatingAdmissionPolicy and by the webhook. An object's label says which of them, and which case.
type celCase struct {
	expression, messageExpression string
	// operation is CREATE and kind is ConfigMap unless they are set.
	operation, kind string
	// denial is a part of both refusals. Without it, both admit.
	denial string
}

const (
	celNamespace = "cel-table"
	byServer     = "server-case"
	byWebhook    = "webhook-case"
	celMessage   = "the plain message"
)

var (
	celParams    = map[string]string{"limit": "2Gi"}
	celVariables = []schemas.CELVariable{
		{Name: "memory", Expression: "quantity(object.data.memory)"},
		{Name: "fits", Expression: "variables.memory.isLessThan(quantity(params.data.limit))"},
		{Name: "broken", Expression: "object.absent"},
	}
)

var celCases = []celCase{
	{expression: "quantity(object.data.memory).isGreaterThan(quantity('1G')) && !isQuantity('1 G')"},
	{expression: "quantity(object.data.memory).add(1).asInteger() < 1000", denial: celMessage},
	{expression: "quantity(object.data.url).isInteger()", denial: "quantities must match"},
	{expression: "url(object.data.url).getHostname() == 'example.com' && url(object.data.url).getQuery()['a'] == ['1']"},
	{expression: "object.data.url.find('[0-9]+') == '8443' && object.data.url.findAll('[0-9]+').size() == 2"},
	{expression: "[3, 1].min() == 1 && [1, 2].sum() == 3 && object.metadata.finalizers.indexOf('example.com/a') == 1"},
	{expression: "object.metadata.finalizers.isSorted()", denial: celMessage},
	{expression: "object.metadata.finalizers.join('+').upperAscii().split('+')[1] == 'EXAMPLE.COM/A'"},
	{expression: "sets.contains(object.metadata.finalizers, ['example.com/a']) && object.metadata.finalizers.all(i, f, i < 2 && f != '')"},
	{expression: "cidr('10.0.0.0/8').containsIP(object.data.ip) && ip(object.data.ip).family() == 4"},
	{expression: "semver(object.data.version, true).isLessThan(semver('1.10.0')) && !isSemver(object.data.version)"},
	{expression: "format.dns1123Label().validate(object.data.url).hasValue() && !format.named('uri').value().validate(object.data.url).hasValue()"},
	{expression: "object.data.all(k, v, object.data[k] == v) && object.data.transformMap(k, v, v) == object.data && type(object.data) == map"},
	{expression: "object.?spec.?size.orValue(7) == 7 && object.immutable == false && !('spec' in object) && oldObject == null"},
	{expression: "object.absent == 1", denial: "no such key: absent"},

	{expression: "variables.fits && has(variables.memory)"},
	{expression: "variables.broken == 1", denial: "no such key: absent"},
	{expression: "params.data.limit == '1Gi'", denial: celMessage},
	{expression: "false", messageExpression: "' over %s: %s '.format([params.data.limit, object.metadata.finalizers])", denial: `: over 2Gi: ["example.com/b", `},
	{expression: "false", messageExpression: "string(variables.broken)", denial: celMessage},
	{expression: "false", messageExpression: "' '", denial: celMessage},
	{expression: "false", messageExpression: `'two\nlines'`, denial: celMessage},
	{expression: "false", messageExpression: strconv.Quote(strings.Repeat("a", 5<<10+1)), denial: celMessage},

	{expression: "namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == request.namespace && namespaceObject.status.phase == 'Active'"},
	{expression: "!has(dyn(namespaceObject).kind) && !has(dyn(namespaceObject.metadata).managedFields)"},
	{expression: "namespaceObject == null && !has(request.namespace)", kind: "ClusterRole"},
	{expression: "namespaceObject == null && request.namespace == object.metadata.name", kind: "Namespace"},

	{expression: "has(request.subResource) || has(request.requestSubResource) || has(request.userInfo.uid)", denial: celMessage},
	{expression: "request.?subResource.orValue('none') == 'none' && has(request.name) && has(request.dryRun) && request.dryRun"},
	{expression: "request.requestKind == request.kind && request.requestResource.resource == 'configmaps' && has(request.kind.group)"},
	{expression: "'system:masters' in request.userInfo.groups && request.userInfo.username != ''"},
	{expression: "request.options.kind == 'CreateOptions' && request.options.dryRun == ['All']"},
	{expression: "request.options.kind == 'UpdateOptions' && object.data != oldObject.data", operation: "UPDATE"},
	{expression: "request.options.kind == 'DeleteOptions' && object == null && has(oldObject.data)", operation: "DELETE"},
	{expression: "request.operation != 'DELETE'", operation: "DELETE", denial: celMessage},
}

// celEntries returns the cases as entries of a policy.
func celEntries(t *testing.T) string {
	var text strings.Builder
	for i, row := range celCases {
		entry, err := json.Marshal(schemas.AdmissionPlugin{
			Name: fmt.Sprint("table-", i), Kinds: "^" + cmp.Or(row.kind, "ConfigMap") + "$", Operations: cmp.Or(row.operation, "CREATE"),
			Labels: []schemas.MetadataFilter{{Key: byWebhook, Value: fmt.Sprintf("^%d$", i)}},
			CEL: &schemas.CELRule{
				Expression: row.expression, Message: celMessage, MessageExpression: row.messageExpression,
				Variables: &celVariables, Params: map[string]any{"data": celParams},
			},
		})
		check(t, err)
		fmt.Fprintf(&text, "  - %s\n", entry)
	}
	text.WriteString(`  - {name: fresh, kinds: ^ConfigMap$, labels: [{key: fresh, value: .+}],
      cel: {expression: "namespaceObject.metadata.labels.tier == object.metadata.labels.fresh"}}` + "\n")
	return text.String()
}

func (row celCase) install(t *testing.T, c *cluster, i int) {
	meta := metav1.ObjectMeta{Name: fmt.Sprint("table-", i)}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		ParamKind: &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"},
		MatchConstraints: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{byServer: strconv.Itoa(i)}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.OperationType(cmp.Or(row.operation, "CREATE"))},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"v1"}, Resources: []string{"*"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: row.expression, Message: celMessage, MessageExpression: row.messageExpression}},
	}}
	for _, v := range celVariables {
		policy.Spec.Variables = append(policy.Spec.Variables, admissionv1.Variable(v))
	}
	// A policy that is not in force yet admits too, so this tells the two apart.
	policy.Spec.Validations = append(policy.Spec.Validations, admissionv1.Validation{Expression: "false", Message: "admitted"})
	check(t, c.Create(t.Context(), policy))
	check(t, c.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		ParamRef: &admissionv1.ParamRef{Name: "params", Namespace: celNamespace, ParameterNotFoundAction: new(admissionv1.AllowAction)},
	}}))
}

// request returns a dry run of the case, for one judge.
func (row celCase) request(t *testing.T, c *cluster, judge string, i int) func() error {
	meta := metav1.ObjectMeta{Name: fmt.Sprint(judge, i), Labels: map[string]string{judge: strconv.Itoa(i)}}
	switch row.kind {
	case "ClusterRole":
		return func() error { return c.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta}, client.DryRunAll) }
	case "Namespace":
		return func() error { return c.Create(t.Context(), &corev1.Namespace{ObjectMeta: meta}, client.DryRunAll) }
	}
	meta.Namespace, meta.Finalizers = celNamespace, []string{"example.com/b", "example.com/a"}
	o := &corev1.ConfigMap{ObjectMeta: meta, Immutable: new(false), Data: map[string]string{
		"memory": "1Gi", "url": "https://example.com:8443/?a=1", "ip": "10.1.2.3", "version": "v1.9",
	}}
	if row.operation == "" {
		return func() error { return c.Create(t.Context(), o.DeepCopy(), client.DryRunAll) }
	}
	check(t, c.Create(t.Context(), o))
	if row.operation == "DELETE" {
		return func() error { return c.Delete(t.Context(), o, client.DryRunAll) }
	}
	o.Data["memory"] = "3Gi"
	return func() error { return c.Update(t.Context(), o.DeepCopy(), client.DryRunAll) }
}

func testCELTable(t *testing.T, c *cluster) {
	check(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: celNamespace}}))
	check(t, c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "params", Namespace: celNamespace}, Data: celParams}))
	for i, row := range celCases {
		row.install(t, c, i)
	}
	for i, row := range celCases {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Log(row.expression, row.messageExpression)
			askServer, askWebhook := row.request(t, c, byServer, i), row.request(t, c, byWebhook, i)
			var refusal error
			c.eventually(t, "the ValidatingAdmissionPolicy is in force", func() bool {
				refusal = askServer()
				return refusal != nil && !strings.Contains(refusal.Error(), "not yet synced")
			})
			expectError(t, refusal, cmp.Or(row.denial, "denied request: admitted"))
			if row.denial == "" {
				check(t, askWebhook())
			} else {
				expectError(t, askWebhook(), row.denial)
			}
		})
	}
}

func testNamespaceObject(t *testing.T, c *cluster) {
	create := func(namespace, tier string) error {
		meta := metav1.ObjectMeta{Name: "c", Namespace: namespace, Labels: map[string]string{"fresh": tier}}
		return c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta}, client.DryRunAll)
	}
	var namespace *corev1.Namespace
	for i := range 5 {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("fresh-", i), Labels: map[string]string{"tier": "gold"}}}
		check(t, c.Create(t.Context(), namespace))
		check(t, create(namespace.Name, "gold"))
		expectError(t, create(namespace.Name, "silver"), "the expression is false")
	}
	namespace.Labels["tier"] = "silver"
	check(t, c.Update(t.Context(), namespace))
	c.eventually(t, "the new label is seen", func() bool { return create(namespace.Name, "silver") == nil })
	if log := c.webhook.Log(); strings.Contains(log, "namespaces is forbidden") {
		t.Errorf("the rendered role does not let the webhook watch:\n%s", log)
	}
}
