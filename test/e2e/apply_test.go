package e2e

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/testenv"
)

func namespaceInput(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", name)
}

// coreInput is an object of the core group, with more top-level fields as YAML.
func coreInput(kind, namespace, name, fields string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: %s}\n%s\n", kind, name, namespace, fields)
}

// widgetInputs returns a CRD in a group of its own, and one object of that kind.
func widgetInputs(namespace string) (crd, widget string) {
	GinkgoHelper()
	definition := testenv.CRD(namespace+".example.com", "Widget", "v1")
	definition.APIVersion, definition.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
	return string(must(yaml.Marshal(definition))),
		fmt.Sprintf("apiVersion: %s.example.com/v1\nkind: Widget\nmetadata: {name: one, namespace: %[1]s}\nspec: {sizes: [1, 2]}\n", namespace)
}

func dataOfConfigMap(namespace, name string) map[string]string {
	GinkgoHelper()
	return must(typed.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})).Data
}

// editDeployment changes a Deployment as a person would, by a strategic merge patch.
func editDeployment(namespace, name, patch string) {
	GinkgoHelper()
	must(typed.AppsV1().Deployments(namespace).Patch(ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl-edit"}))
}

// expectSettled expects a further apply to succeed and write nothing.
func expectSettled(stream string, flags ...string) {
	GinkgoHelper()
	proxy := intercept(nil)
	r := proxy.shim(stream, append([]string{"apply", "--output=json"}, flags...)...).exits(0).report()
	Expect(r.Results).To(HaveEach(HaveField("Action", "unchanged")))
	Expect(proxy.writes()).To(BeEmpty())
}

// expectOrder expects every write to each resource to come before any write to the next.
func expectOrder(writes []string, resources ...string) {
	GinkgoHelper()
	var order []int
	for _, write := range writes {
		parts := strings.Split(write, "/")
		if rank := slices.Index(resources, parts[len(parts)-2]); rank >= 0 {
			order = append(order, rank)
		}
	}
	Expect(slices.IsSorted(order)).To(BeTrue(), "want the order %v in %v", resources, writes)
	Expect(slices.Compact(order)).To(HaveLen(len(resources)), "want writes to all of %v in %v", resources, writes)
}

var _ = Describe("apply", func() {
	var ns string
	var s settings
	BeforeEach(func() {
		ns = newNamespace()
		s = settings{Namespace: ns}
	})

	It("applies on the server as precast, and reports each object as JSON", func() {
		r := applied(s.render(azureCluster(ns, "prod")))

		live := deployments(ns)
		Expect(live).To(HaveLen(1))
		Expect(live[0].ManagedFields).To(ConsistOf(And(HaveField("Manager", "precast"), HaveField("Operation", metav1.ManagedFieldsOperationApply))))
		Expect(r.Summary).To(Equal(map[string]int{"created": 2}))
		Expect(r.of("Deployment", live[0].Name)).To(Equal(result{
			Object: object.ID{Group: "apps", Kind: "Deployment", Namespace: ns, Name: live[0].Name},
			Source: "SveltosCluster/" + ns + "/prod",
			Action: "created",
		}))
	})

	It("writes what others depend on first, whatever the order of the stream", func() {
		cleanUpRollouts()
		fresh := unusedNamespace()
		crd, widget := widgetInputs(fresh)
		stream := settings{Namespace: fresh, Set: "fleet"}.render(sveltosCluster(fresh, "prod"), rolloutManager(fresh, "{}"), widget, crd, namespaceInput(fresh))
		reversed := strings.Split(stream, "\n---\n")
		slices.Reverse(reversed)

		proxy := intercept(nil)
		proxy.shim(documents(reversed...), "apply").exits(0)

		expectOrder(proxy.writes(), "namespaces", "serviceaccounts", "deployments")
		expectOrder(proxy.writes(), "customresourcedefinitions", "widgets")
		expectOrder(proxy.writes(), "clusterroles", "clusterrolebindings", "deployments")
		expectOrder(proxy.writes(), "secrets", "deployments")
		expectOrder(proxy.writes(), "sveltosclusters", "deployments")
		expectSettled(stream)
	})

	DescribeTable("writes nothing when nothing changed", func(set string, flags ...string) {
		cleanUpRollouts()
		s.Set, s.Drift, s.ServiceMonitor, s.AzureIdentity = set, true, true, "ProjectedToken"
		stream := s.render(azureCluster(ns, "prod"), capiCluster(ns, "prod"), rolloutManager(ns, "{ha: {enabled: true}}"),
			coreInput("Secret", ns, "token", "stringData: {token: sesame}"),
			coreInput("ConfigMap", ns, "empty", "data: {}"),
			coreInput("Service", ns, "web", "spec: {ports: [{port: 80}], selector: {app: web}}"))
		applied(stream, flags...)
		markAllReady(ns)
		expectSettled(stream, flags...)
	},
		Entry("in a plain stream", ""),
		Entry("in a sealed one", "fleet", "--prune"),
	)

	It("writes only what changed, and drops a field that left the stream", func() {
		cluster := sveltosCluster(ns, "prod")
		applied(s.render(cluster, coreInput("ConfigMap", ns, "notes", "data: {a: one, b: two}")))

		proxy := intercept(nil)
		r := proxy.shim(s.render(cluster, coreInput("ConfigMap", ns, "notes", "data: {a: three}")), "apply", "--output=json").exits(0).report()

		Expect(r.Summary).To(Equal(map[string]int{"updated": 1, "unchanged": 2}))
		Expect(proxy.writes()).To(ConsistOf(HaveSuffix("/configmaps/notes")))
		Expect(dataOfConfigMap(ns, "notes")).To(Equal(map[string]string{"a": "three"}))
	})

	DescribeTable("restores what was removed by hand", func(patch string) {
		stream := s.render(azureCluster(ns, "prod"))
		applied(stream)
		before := deployments(ns)[0]
		editDeployment(ns, before.Name, patch)
		Expect(deployment(ns, before.Name).ResourceVersion).NotTo(Equal(before.ResourceVersion))

		applied(stream)

		Expect(deployments(ns)).To(ConsistOf(And(HaveField("UID", before.UID), HaveField("Labels", before.Labels), HaveField("Spec", before.Spec))))
		expectSettled(stream)
	},
		Entry("a label", `{"metadata": {"labels": {"workload-identity-provider": null}}}`),
		Entry("a discovery label", `{"metadata": {"labels": {"cluster-name": null}}}`),
		Entry("a variable", `{"spec": {"template": {"spec": {"containers": [{"name": "manager", "env": [{"name": "NAMESPACE", "$patch": "delete"}]}]}}}}`),
		Entry("the arguments", `{"spec": {"template": {"spec": {"containers": [{"name": "manager", "args": null}]}}}}`),
		Entry("a limit", `{"spec": {"template": {"spec": {"containers": [{"name": "manager", "resources": {"limits": {"cpu": null}}}]}}}}`),
	)

	It("leaves alone what others add", func() {
		stream := s.render(sveltosCluster(ns, "prod"))
		applied(stream)
		editDeployment(ns, deployments(ns)[0].Name, `{"spec": {"template": {"metadata": {"annotations": {"restartedAt": "noon"}}}}}`)
		expectSettled(stream)
	})

	It("goes on past an object that the server rejects", func() {
		r := shim(s.render(sveltosCluster(ns, "prod"), coreInput("Service", ns, "web", "spec: {ports: [{port: 70000}]}")), "apply", "--output=json").exits(1).report()

		Expect(r.of("Service", "web")).To(And(HaveField("Action", "failed"), HaveField("Message", ContainSubstring("70000"))))
		Expect(deployments(ns)).To(HaveLen(1))
	})

	It("refuses an unknown field rather than dropping it", func() {
		r := shim(coreInput("ConfigMap", ns, "notes", "dtaa: {a: b}"), "apply", "--output=json").exits(1).report()

		Expect(r.of("ConfigMap", "notes")).To(And(HaveField("Action", "failed"), HaveField("Message", ContainSubstring("dtaa"))))
	})

	Context("when another manager holds a field", func() {
		var stream string
		BeforeEach(func() {
			applyAs("helm", coreInput("ConfigMap", ns, "notes", "data: {a: theirs, b: theirs}"))
			stream = s.render(sveltosCluster(ns, "prod"), coreInput("ConfigMap", ns, "notes", "data: {a: ours}"))
		})

		It("names the manager and the field, applies the rest and exits 1", func() {
			r := shim(stream, "apply", "--output=json").exits(1).report()

			Expect(r.of("ConfigMap", "notes")).To(And(HaveField("Action", "conflict"), HaveField("Conflicts", ConsistOf(conflict{"helm", ".data.a"}))))
			Expect(dataOfConfigMap(ns, "notes")).To(HaveKeyWithValue("a", "theirs"))
			Expect(deployments(ns)).To(HaveLen(1))
			shim(stream, "apply").exits(1).says("helm", ".data.a", "--force-conflicts")
		})

		It("takes that field alone with --force-conflicts", func() {
			applied(stream, "--force-conflicts")
			Expect(dataOfConfigMap(ns, "notes")).To(Equal(map[string]string{"a": "ours", "b": "theirs"}))
		})
	})

	It("reports a value changed by hand as a conflict, and restores it only by force", func() {
		stream := s.render(sveltosCluster(ns, "prod"))
		applied(stream)
		name := deployments(ns)[0].Name
		editDeployment(ns, name, `{"spec": {"replicas": 0}}`)

		r := shim(stream, "apply", "--output=json").exits(1).report()
		Expect(r.of("Deployment", name).Conflicts).To(ConsistOf(conflict{"kubectl-edit", ".spec.replicas"}))
		Expect(*deployment(ns, name).Spec.Replicas).To(BeZero())

		applied(stream, "--force-conflicts")
		Expect(*deployment(ns, name).Spec.Replicas).To(BeEquivalentTo(1))
	})

	Context("with --dry-run", func() {
		It("reports creations, even in a namespace and of a kind that the stream brings", func() {
			fresh := unusedNamespace()
			crd, widget := widgetInputs(fresh)
			stream := settings{Namespace: fresh, Set: "fleet"}.render(namespaceInput(fresh), sveltosCluster(fresh, "prod"), crd, widget)

			proxy := intercept(nil)
			r := proxy.shim(stream, "apply", "--dry-run", "--prune", "--output=json").exits(0).report()

			Expect(r.DryRun).To(BeTrue())
			Expect(r.Summary).To(Equal(map[string]int{"created": 5}))
			Expect(proxy.writes()).To(BeEmpty())
		})

		It("lets the server judge, and stores nothing", func() {
			applied(coreInput("ConfigMap", ns, "notes", "data: {a: one}"))
			stream := documents(coreInput("ConfigMap", ns, "notes", "data: {a: two}"), coreInput("Service", ns, "web", "spec: {ports: [{port: 70000}]}"))

			r := shim(stream, "apply", "--dry-run", "--output=json").exits(1).report()

			Expect(r.Summary).To(Equal(map[string]int{"updated": 1, "failed": 1}))
			Expect(dataOfConfigMap(ns, "notes")).To(HaveKeyWithValue("a", "one"))
		})
	})

	Context("with --wait", func() {
		It("ends once all is ready", func() {
			proxy := intercept(nil)
			run := startShim(proxy.Kubeconfig, s.render(sveltosClusters(ns, 2)...), "apply", "--wait")
			Eventually(deployments).WithArguments(ns).Should(HaveLen(2))
			Eventually(proxy.readsOf).WithArguments(deployments(ns)[0].Name).Should(BeNumerically(">", 1), "it asks again")
			markAllReady(ns)
			run.wait().exits(0)
		})

		It("names, at the time-out, just what is not ready", func() {
			stream := s.render(sveltosClusters(ns, 2)...)
			applied(stream)
			live := deployments(ns)
			markReady(&live[0])

			out := shim(stream, "apply", "--wait", "--timeout=1s").exits(1).says(live[1].Name)
			Expect(out.String()).NotTo(ContainSubstring(live[0].Name))
		})
	})
})

var _ = Describe("diff", func() {
	var ns string
	BeforeEach(func() { ns = newNamespace() })

	It("shows the fields that would change, writes nothing, and exits 0 once they are applied", func() {
		s := settings{Namespace: ns, Set: "fleet"}
		stream := s.render(azureCluster(ns, "prod"))
		proxy := intercept(nil)
		proxy.shim(stream, "diff").exits(1).says("sveltos-agent-")
		applied(stream)
		proxy.shim(stream, "diff").exits(0)

		s.AzureIdentity = "WebhookLabel"
		out := proxy.shim(s.render(azureCluster(ns, "prod")), "diff").exits(1).says("azure.workload.identity/use")
		Expect(out.String()).NotTo(Or(ContainSubstring("managedFields"), ContainSubstring("generation"), ContainSubstring("precast.dev/applied")))
		Expect(proxy.writes()).To(BeEmpty())
	})

	It("finds no difference in an object that another tool applied with the same values", func() {
		notes := coreInput("ConfigMap", ns, "notes", "data: {a: one}")
		applyAs("helm", notes)
		shim(notes, "diff").exits(0)
	})

	It("names a Secret's keys but not its values", func() {
		applied(coreInput("Secret", ns, "token", "stringData: {password: sesame}"))

		out := shim(coreInput("Secret", ns, "token", "stringData: {password: barley}"), "diff").exits(1).says("password")
		for _, value := range []string{"sesame", "barley", "c2VzYW1l", "YmFybGV5"} {
			Expect(out.String()).NotTo(ContainSubstring(value))
		}
	})

	It("exits 2 when it cannot compare", func() {
		_, widget := widgetInputs(ns)
		shim(widget, "diff").exits(2).says("Widget")
	})
})

var _ = Describe("status", func() {
	It("follows a stream from missing to ready to outdated, and never writes", func() {
		ns := newNamespace()
		s := settings{Namespace: ns, Set: "fleet"}
		stream := s.render(azureCluster(ns, "prod"))
		proxy := intercept(nil)
		agentStatus := func(code int) string {
			GinkgoHelper()
			return proxy.shim(stream, "status", "--output=json").exits(code).report().ofKind("Deployment")[0].Action
		}

		Expect(agentStatus(1)).To(Equal("missing"))
		applied(stream)
		Expect(agentStatus(1)).To(Equal("not-ready"))
		markAllReady(ns)
		Expect(agentStatus(0)).To(Equal("ready"))
		s.AzureIdentity = "WebhookLabel"
		stream = s.render(azureCluster(ns, "prod"))
		Expect(agentStatus(1)).To(Equal("outdated"))
		Expect(proxy.writes()).To(BeEmpty())
	})

	It("does not call ready what is being deleted", func() {
		ns := newNamespace()
		held := coreInput("ConfigMap", ns+", finalizers: [example.com/hold]", "notes", "")
		applied(held)
		Expect(typed.CoreV1().ConfigMaps(ns).Delete(ctx, "notes", metav1.DeleteOptions{})).To(Succeed())
		shim(held, "status").exits(1).says("being deleted")
	})

	It("knows an object that was never applied from one that is ready", func() {
		ns := newNamespace()
		must(typed.CoreV1().ConfigMaps(ns).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "notes"}}, metav1.CreateOptions{}))
		r := shim(coreInput("ConfigMap", ns, "notes", "data: {a: one}"), "status", "--output=json").exits(1).report()
		Expect(r.Summary).To(Equal(map[string]int{"outdated": 1}))
	})
})
