package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// webInput is a Deployment with more fields in its spec and in its container, each followed by a comma.
func webInput(namespace, spec, container string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec: {%s selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{%s name: web, image: "web:1"}]}}}
`, namespace, spec, container)
}

// hookInput is a webhook configuration, named after a namespace, that has no rules and so is never called.
func hookInput(namespace, exempt string) string {
	DeferCleanup(func() {
		exists(0, typed.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, namespace, metav1.DeleteOptions{}))
	})
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: a.example.com
  clientConfig: {service: {name: web, namespace: %[1]s}}
  sideEffects: None
  admissionReviewVersions: [v1]
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [%s]}]}
`, namespace, exempt)
}

var _ = Describe("beside other field managers, apply", func() {
	var ns string
	BeforeEach(func() { ns = newNamespace() })

	It("drops what a client-side kubectl apply has left, as diff foretells", func() {
		kubectlApplies(webInput(ns, "replicas: 2,", "env: [{name: OLD, value: x}],")).exits(0)
		stream := webInput(ns, "replicas: 3,", "")
		diff := shim(stream, "diff").exits(1).says("restarted", "OLD", "2 -> 3")
		Expect(strings.Count(diff.Stdout, "\n  ")).To(Equal(2), diff.Stdout)
		shim(stream, "apply", "--dry-run").exits(0)
		applied(stream)
		Expect(deployment(ns, "web").Spec.Template.Spec.Containers[0].Env).To(BeEmpty())
		Expect(managers(deployment(ns, "web"))).To(ConsistOf("precast"))
		expectSettled(stream)
	})

	It("keeps the data that a user has applied to a generated Secret", func() {
		cleanUpRollouts()
		kubectlApplies(coreInput("Secret", ns, notificationSecret, "stringData: {token: x}")).exits(0)
		applied(settings{Namespace: ns}.render(rolloutManager(ns, namespaceScope)))
		secret := must(typed.CoreV1().Secrets(ns).Get(ctx, notificationSecret, metav1.GetOptions{}))
		Expect(secret.Data).To(HaveKey("token"))
		Expect(managers(secret)).To(ContainElement("kubectl-client-side-apply"))
	})

	It("switches to Recreate and back", func() {
		rolling, recreate := webInput(ns, "", ""), webInput(ns, "strategy: {type: Recreate},", "")
		applied(rolling)
		shim(recreate, "diff").exits(1).says("updated", `"RollingUpdate" -> "Recreate"`)
		applied(recreate)
		Expect(deployment(ns, "web").Spec.Strategy.Type).To(BeEquivalentTo("Recreate"))
		expectSettled(recreate)
		applied(rolling)
		Expect(deployment(ns, "web").Spec.Strategy.RollingUpdate).NotTo(BeNil())
	})

	It("leaves a field that a Patch names to the manager that sets it", func() {
		streamWith := func(field, revision string) string {
			return sealedFleet{settings{Namespace: ns}}.ofRevision(revision, 1, `{apiVersion: precast.dev/v1alpha1, kind: Patch, metadata: {name: scaled}, spec: {
  target: {kind: Deployment}, patch: '- {op: add, path: /metadata/annotations, value: {precast.dev/leave-fields: `+field+`}}'}}`)
		}
		Expect(applied(streamWith("spec.replica", "1")).Warnings).To(ContainElement(ContainSubstring("names spec.replica,")))
		stream := streamWith("spec.replicas", "1")
		applied(stream)
		name := deployments(ns)[0].Name
		scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: ns}, Spec: autoscalingv1.ScaleSpec{Replicas: 4}}
		must(typed.AppsV1().Deployments(ns).UpdateScale(ctx, name, scale, metav1.UpdateOptions{FieldManager: "autoscaler"}))
		expectSettled(stream)
		applied(streamWith("spec.replicas", "2"), "--force-conflicts")
		Expect(deployment(ns, name).Spec).To(And(HaveField("Replicas", HaveValue(BeEquivalentTo(4))),
			HaveField("Template.Labels", HaveKeyWithValue("revision", "2"))))
	})

	It("accepts a cloud provider's terms in a webhook's selector, and no others", func() {
		hooks := typed.AdmissionregistrationV1().ValidatingWebhookConfigurations()
		exempt := func(manager, key string) {
			patch := `[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": {"key": %q, "operator": "NotIn", "values": ["aks"]}}]`
			must(hooks.Patch(ctx, ns, types.JSONPatchType, fmt.Appendf(nil, patch, key), metav1.PatchOptions{FieldManager: manager}))
		}
		applied(hookInput(ns, "a"))
		exempt("admissionsenforcer", "kubernetes.azure.com/managedby")
		expectSettled(hookInput(ns, "a"))
		shim(hookInput(ns, "a"), "status").exits(0)

		shim(hookInput(ns, "b"), "diff").exits(1).says("updated")
		applied(hookInput(ns, "b"))
		Expect(must(hooks.Get(ctx, ns, metav1.GetOptions{})).Webhooks[0].NamespaceSelector.MatchExpressions[0].Values).To(ConsistOf("b"))
		exempt("kubectl-edit", "team")
		shim(hookInput(ns, "b"), "apply").exits(1).says("kubectl-edit", "namespaceSelector")
	})

	It("keeps the revision that Argo Rollouts has added to a Service's selector", func() {
		services := typed.CoreV1().Services(ns)
		stream := func(app string, port int) string {
			return coreInput("Service", ns, "stable", fmt.Sprintf("spec: {selector: {app: %s}, ports: [{port: 80, targetPort: %d}]}", app, port))
		}
		applyAs("helm", stream("web", 8080))
		patch := []byte(`{"spec": {"selector": {"rollouts-pod-template-hash": "abc"}}}`)
		must(services.Patch(ctx, "stable", types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: "rollouts-controller"}))
		applied(stream("web", 8080))
		expectSettled(stream("web", 8080))
		shim(stream("web", 8080), "status").exits(0)

		applied(stream("web", 9090), "--force-conflicts")
		Expect(must(services.Get(ctx, "stable", metav1.GetOptions{})).Spec).To(And(
			HaveField("Selector", map[string]string{"app": "web", "rollouts-pod-template-hash": "abc"}),
			HaveField("Ports", ConsistOf(HaveField("TargetPort.IntVal", int32(9090))))))
		shim(stream("shop", 9090), "apply").exits(1).says("rollouts-controller", ".spec.selector")
	})

	It("shows both values of a conflict, but not those of a Secret", func() {
		secret := func(value string) string { return coreInput("Secret", ns, "s", "data: {p: "+value+"}") }
		applyAs("helm", secret("dGhlaXJz"), webInput(ns, "", "env: [{name: A, value: old}],"))
		stream := documents(secret("b3Vycw=="), webInput(ns, "", "env: [{name: A, value: new}],"))
		shim(stream, "apply").exits(1).says(`it is "old", and the stream has "new"`, `it is "(masked)", and the stream has "(masked)"`)
		Expect(shim(stream, "apply", "--output=json").says(`"live"`).String()).NotTo(Or(ContainSubstring("dGhlaXJz"), ContainSubstring("b3Vycw")))
	})
})

var _ = It("a dry run accepts a change of a CRD with its first use", func() {
	ns := newNamespace()
	stream := func(properties, spec string) string {
		return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s.example.com}
spec:
  group: %[1]s.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}]
---
{apiVersion: %[1]s.example.com/v1, kind: Widget, metadata: {name: w, namespace: %[1]s}, spec: {%[3]s}}
`, ns, properties, spec)
	}
	const before, after = "size: {type: integer}", "size: {type: integer}, colour: {type: string}"
	applied(stream(before, "size: 1"))
	shim(stream(before, "colour: red"), "apply", "--dry-run").exits(1).says("colour")
	shim(stream(after, "color: red"), "apply", "--dry-run").exits(1).says(".spec.color is not declared")
	shim(stream(after, "colour: red"), "diff").exits(1).says(`+ spec.colour: "red"`, "- spec.size", "2 updated")
	shim(stream(after, "colour: red"), "apply", "--dry-run").exits(0).says("its CRD changes first")
	applied(stream(after, "colour: red"))
})

var _ = It("a report folds equal lines, and its JSON has every object", func() {
	f := newSealedFleet()
	applied(f.ofRevision("1", 12))
	out := shim(f.ofRevision("2", 12), "diff").exits(1).says("of 12 clusters (" + f.Namespace + "/c0, ")
	Expect(strings.Count(out.Stdout, "restarted")).To(Equal(2), "the entry and the count")
	Expect(shim(f.ofRevision("2", 12), "diff", "--output=json").report().ofKind("Deployment")).To(HaveLen(12))
})
