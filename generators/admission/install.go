package admission

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/rbac"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
	"precast.dev/precast/schemas"
)

// defaultTimeoutSeconds is the API server's.
const defaultTimeoutSeconds int32 = 10

// install is a policy's webhook, while it is being built.
type install struct {
	*policy
	*schemas.AdmissionWebhook
	name string
	out  generate.Output
	// podAnnotations restart the pods when they change.
	podAnnotations map[string]string
	// parents are the resources that the webhook reads when one is scaled.
	parents []resource
}

func (p *policy) install() generate.Output {
	if p.spec.Webhook == nil {
		return generate.Output{}
	}
	i := &install{policy: p, AdmissionWebhook: p.spec.Webhook, name: chain.WebhookName + "-" + p.source.Name}
	image, findings := shimimage.Resolve(p.in)
	i.out.Findings = findings
	if i.check(); i.out.Findings.Failed() {
		return i.out
	}
	modules := i.mountModules()
	i.add(&corev1.ServiceAccount{TypeMeta: core("ServiceAccount"), ObjectMeta: i.meta()})
	i.podAnnotations = i.policyHash(i.add(i.policyConfigMap(modules)))
	i.add(i.service())
	i.addDeployment(image, modules)
	i.add(i.disruptionBudget())
	i.addCertificate()
	i.addConfigurations()
	i.addRights()
	i.addDiscoveryRights()
	if i.ServiceMonitor {
		i.add(i.serviceMonitor())
	}
	return i.out
}

func (i *install) refuse(place finding.Place, fix, format string, args ...any) {
	i.out.Findings.Add(i.invalid(place, fix, format, args...))
}

func (i *install) check() {
	if len(validation.IsDNS1035Label(i.name)) > 0 {
		i.refuse(finding.At(i.source, "metadata", "name"), "use at most 47 lower-case letters, digits and hyphens",
			"%q is not a valid name for the webhook's Service", i.name)
	}
	if i.namespace() == "" {
		i.refuse(i.at("webhook", "namespace"), "name the namespace that the webhook runs in", "is required")
	} else {
		i.checkNamespace(i.namespace(), "namespace")
	}
	for n, namespace := range i.ExemptNamespaces {
		i.checkNamespace(namespace, "exemptNamespaces", strconv.Itoa(n))
	}
	if i.Replicas != nil && *i.Replicas < 1 {
		i.refuse(i.at("webhook", "replicas"), "run at least one, or remove spec.webhook", "is %d, so nothing would answer the API server", *i.Replicas)
	}
	i.checkTimeouts()
	if i.CertManager != nil && i.CertManager.IssuerRef != nil && i.CertManager.IssuerRef.Name == "" {
		i.refuse(i.at("webhook", "certManager", "issuerRef", "name"), "name the issuer, or remove issuerRef", "is required")
	}
	i.out.Findings.Add(apicheck.Findings(i.source, node.Path{"spec", "webhook", "resources"}, apicheck.ShimResources(i.Resources))...)
	i.checkSecrets()
}

func (i *install) checkTimeouts() {
	seconds := *cmp.Or(i.TimeoutSeconds, new(defaultTimeoutSeconds))
	if seconds < 1 || seconds > 30 {
		i.refuse(i.at("webhook", "timeoutSeconds"), "write a number from 1 to 30", "the API server refuses %d", seconds)
		return
	}
	for _, problem := range chain.CheckTimeouts(i.spec, time.Duration(seconds)*time.Second) {
		i.out.Findings.Add(i.problemFinding(problem))
	}
}

func (i *install) checkNamespace(namespace string, path ...string) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		i.refuse(i.at(append([]string{"webhook"}, path...)...), "write an exact name, not a pattern", "%q is not the name of a namespace", namespace)
	}
}

func (i *install) cause() generate.Cause {
	place := i.at("webhook")
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

func (i *install) add(typed any) *generate.Object {
	o := generate.New(i.source, typed)
	o.History = func() []generate.Step { return []generate.Step{{Cause: i.cause(), Node: o.Build()}} }
	i.out.Objects = append(i.out.Objects, o)
	return o
}

func core(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func (i *install) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": chain.WebhookName, "app.kubernetes.io/instance": i.source.Name}
}

func (i *install) clusterMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: i.name, Labels: i.labels()}
}

func (i *install) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: i.name, Namespace: i.namespace(), Labels: i.labels()}
}

func (i *install) service() any {
	return &corev1.Service{TypeMeta: core("Service"), ObjectMeta: i.meta(), Spec: corev1.ServiceSpec{
		Selector: i.labels(),
		Ports: []corev1.ServicePort{
			{Name: reviewPortName, Port: 443, TargetPort: intstr.FromString(reviewPortName)},
			{Name: healthPortName, Port: healthPort, TargetPort: intstr.FromString(healthPortName)},
		},
	}}
}

func (i *install) addRights() {
	byName := func(group, resource, verbs string) rbacv1.PolicyRule {
		rule := rbac.Rule(group, resource, verbs)
		rule.ResourceNames = []string{i.name}
		return rule
	}
	var clusterRules []rbacv1.PolicyRule
	if i.CertManager == nil {
		i.grant(i.meta(), byName("core", "secrets", "get update"))
		// The webhook looks for both, and would never be ready if it could not see that one is absent.
		for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
			clusterRules = append(clusterRules, byName("admissionregistration.k8s.io", resource, "get patch"))
		}
	}
	if i.uses("rollouts_scope") {
		clusterRules = append(clusterRules, rbac.Rule(schemas.RolloutsGroup, "rolloutmanagers", "list"))
	}
	if i.chain.ReadsNamespaces() {
		clusterRules = append(clusterRules, rbac.Rule("core", "namespaces", "get list watch"))
	}
	clusterRules = append(clusterRules, i.parentRights()...)
	i.grant(i.clusterMeta(), clusterRules...)
}

func (i *install) grant(meta metav1.ObjectMeta, rules ...rbacv1.PolicyRule) {
	if len(rules) > 0 {
		i.add(rbac.Role(meta, rules))
		i.add(rbac.Binding(meta, meta.Name, rbac.ServiceAccount(i.namespace(), i.name)))
	}
}

func (p *policy) uses(builtin string) bool {
	return slices.ContainsFunc(p.spec.Plugins, func(entry schemas.AdmissionPlugin) bool { return entry.Builtin == builtin })
}
