package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const clusterScope, namespaceScope = "{}", "{namespaceScoped: true}"

// rolloutsRBAC returns the kinds of the roles and bindings named argo-rollouts.
func rolloutsRBAC(namespace string) []string {
	GinkgoHelper()
	const name = "argo-rollouts"
	rbac := typed.RbacV1()
	var kinds []string
	for kind, found := range map[string]bool{
		"ClusterRole":        exists(rbac.ClusterRoles().Get(ctx, name, metav1.GetOptions{})),
		"ClusterRoleBinding": exists(rbac.ClusterRoleBindings().Get(ctx, name, metav1.GetOptions{})),
		"Role":               exists(rbac.Roles(namespace).Get(ctx, name, metav1.GetOptions{})),
		"RoleBinding":        exists(rbac.RoleBindings(namespace).Get(ctx, name, metav1.GetOptions{})),
	} {
		if found {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func expectScope(namespace, scope string) {
	GinkgoHelper()
	args := deployment(namespace, "argo-rollouts").Spec.Template.Spec.Containers[0].Args
	if scope == namespaceScope {
		Expect(args).To(ConsistOf("--namespaced"))
		Expect(rolloutsRBAC(namespace)).To(ConsistOf("Role", "RoleBinding"))
	} else {
		Expect(args).To(BeEmpty())
		Expect(rolloutsRBAC(namespace)).To(ConsistOf("ClusterRole", "ClusterRoleBinding"))
	}
	Expect(exists(typed.RbacV1().ClusterRoles().Get(ctx, "argo-rollouts-aggregate-to-view", metav1.GetOptions{}))).To(BeTrue())
}

var _ = Describe("for Argo Rollouts, apply", func() {
	var ns string
	BeforeEach(func() {
		ns = newNamespace()
		cleanUpRollouts()
	})
	install := func(set, namespace, spec string) string {
		GinkgoHelper()
		return settings{Namespace: namespace, Set: set}.render(rolloutManager(namespace, spec))
	}

	It("installs in cluster scope, and warns of the five CRDs", func() {
		r := applied(install("rollouts", ns, clusterScope))

		expectScope(ns, clusterScope)
		for _, crd := range []string{"rollouts", "experiments", "analysisruns", "analysistemplates", "clusteranalysistemplates"} {
			Expect(r.Warnings).To(ContainElement(ContainSubstring(crd)))
		}
	})

	It("installs in namespace scope from two sets, which share the aggregate roles", func() {
		other := newNamespace()
		first, second := install("rollouts", ns, namespaceScope), install("rollouts", other, namespaceScope)
		applied(first, "--prune")
		applied(second, "--prune")

		expectScope(ns, namespaceScope)
		expectScope(other, namespaceScope)
		expectSettled(first, "--prune")
		expectSettled(second, "--prune")
	})

	DescribeTable("refuses what breaks the scope rules together with a live install", func(live, wanted, code string) {
		applied(install("", ns, live))
		expectRefusal(install("", newNamespace(), wanted), "--force-conflicts").says(code, ns)
		expectScope(ns, live)
	},
		Entry("two in cluster scope", clusterScope, clusterScope, "MultipleClusterScopedRolloutManager"),
		Entry("namespace scope beside cluster scope", clusterScope, namespaceScope, "InvalidRolloutManagerScope"),
		Entry("cluster scope beside namespace scope", namespaceScope, clusterScope, "InvalidRolloutManagerScope"),
	)

	It("counts a live RolloutManager that has no install yet", func() {
		other := newNamespace()
		applyAs("kubectl", rolloutManager(other, clusterScope))
		expectRefusal(install("rollouts", ns, clusterScope)).says("MultipleClusterScopedRolloutManager", other)
	})

	DescribeTable("leaves all as it is when the render refuses the set", func(second, code string) {
		applied(install("rollouts", ns, clusterScope))
		input := documents(settings{Namespace: ns, Set: "rollouts"}.String(), rolloutManager(ns, clusterScope), rolloutManager("other", second))
		rendered := start(precastBinary, "", input, []string{"render", "-"}).wait().exits(1).says(code)

		expectRefusal(rendered.Stdout+"\n", "--prune")
		expectScope(ns, clusterScope)
	},
		Entry("two in cluster scope", clusterScope, "MultipleClusterScopedRolloutManager"),
		Entry("a mix", namespaceScope, "InvalidRolloutManagerScope"),
	)

	DescribeTable("switches scope by swapping the RBAC, and keeps the Deployment", func(set, from, to string) {
		applied(install(set, ns, from))
		before := deployment(ns, "argo-rollouts")
		stream := install(set, ns, to)
		applied(stream, "--dry-run")
		expectScope(ns, from)

		applied(stream)

		expectScope(ns, to)
		Expect(deployment(ns, "argo-rollouts").UID).To(Equal(before.UID))
		expectSettled(stream)
	},
		Entry("to namespace scope", "rollouts", clusterScope, namespaceScope),
		Entry("to cluster scope", "rollouts", namespaceScope, clusterScope),
		Entry("to namespace scope without a set", "", clusterScope, namespaceScope),
	)

	It("keeps the old RBAC while the Deployment cannot switch", func() {
		applied(install("rollouts", ns, clusterScope))
		editDeployment(ns, "argo-rollouts", `{"spec": {"replicas": 3}}`)

		shim(install("rollouts", ns, namespaceScope), "apply").exits(1)

		Expect(rolloutsRBAC(ns)).To(ContainElements("ClusterRole", "ClusterRoleBinding"))
	})

	It("moves a cluster-scoped install to another namespace only with --prune", func() {
		s, other := settings{Namespace: ns, Set: "rollouts"}, newNamespace()
		applied(s.render(rolloutManager(ns, clusterScope)))
		moved := s.render(rolloutManager(other, clusterScope))

		expectRefusal(moved).says("MultipleClusterScopedRolloutManager")
		applied(moved, "--prune")

		expectScope(other, clusterScope)
		Expect(deployments(ns)).To(BeEmpty())
	})

	It("does not delete a ClusterRole of the same name that it never applied", func() {
		applyAs("helm", "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: argo-rollouts, labels: {from: helm}}")
		applied(install("rollouts", ns, namespaceScope), "--prune")
		Expect(rolloutsRBAC(ns)).To(ContainElement("ClusterRole"))
	})

	It("keeps the Secret's data and others' keys in the ConfigMap, and restarts for a new plugin", func() {
		applied(install("rollouts", ns, clusterScope))
		secrets := typed.CoreV1().Secrets(ns)
		must(secrets.Patch(ctx, "argo-rollouts-notification-secret", types.MergePatchType, []byte(`{"stringData": {"slack": "token"}}`), metav1.PatchOptions{}))
		applyAs("team", coreInput("ConfigMap", ns, "argo-rollouts-config", "data: {stepPlugins: mine}"))

		r := applied(install("rollouts", ns, `{additionalMetadata: {labels: {team: shop}}, plugins: {metric: [{name: acme/metrics, location: "file:///metrics"}]}}`))

		Expect(r.of("Deployment", "argo-rollouts").Action).To(Equal("restarted"))
		Expect(must(secrets.Get(ctx, "argo-rollouts-notification-secret", metav1.GetOptions{})).Data).To(HaveKey("slack"))
		Expect(dataOfConfigMap(ns, "argo-rollouts-config")).To(And(HaveKeyWithValue("stepPlugins", "mine"),
			HaveKeyWithValue("metricProviderPlugins", ContainSubstring("acme/metrics"))))
	})
})

var _ = Describe("replacement", func() {
	var ns string
	BeforeEach(func() { ns = newNamespace() })
	web := func(app, container string) string {
		return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: %s, image: web}]}
`, ns, app, container)
	}
	binding := func(role string) string {
		return fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: %s}
roleRef: {kind: ClusterRole, name: %s}
subjects: [{kind: ServiceAccount, name: web}]
`, ns, role)
	}
	uidOf := func(text string) types.UID {
		GinkgoHelper()
		o := parse(text)[0]
		return must(clientFor(o).Get(ctx, o.GetName(), metav1.GetOptions{})).GetUID()
	}

	DescribeTable("needs --replace", func(field string, version func(string) string) {
		applied(version("view"))
		changed := version("edit")
		before := uidOf(changed)

		shim(changed, "apply", "--force-conflicts").exits(1).says(field, "--replace")
		Expect(applied(changed, "--replace", "--dry-run").Summary).To(Equal(map[string]int{"replaced": 1}))
		Expect(uidOf(changed)).To(Equal(before))

		Expect(applied(changed, "--replace").Summary).To(Equal(map[string]int{"replaced": 1}))
		Expect(uidOf(changed)).NotTo(Equal(before))
		expectSettled(changed, "--replace")
	},
		Entry("for a selector", "selector", func(app string) string { return web(app, "web") }),
		Entry("for a roleRef", "roleRef", binding),
	)

	It("does not follow from a default that the server filled in", func() {
		applied(binding("view"))
		changed := strings.Replace(binding("view"), "ServiceAccount, name: web", "ServiceAccount, name: api", 1)
		Expect(applied(changed, "--replace").Summary).To(Equal(map[string]int{"updated": 1}))
	})

	It("keeps the old object when the new one is invalid", func() {
		applied(web("old", "web"))
		before := uidOf(web("old", "web"))

		shim(web("new", "Not_A_Name"), "apply", "--replace").exits(1).says("Not_A_Name")

		Expect(uidOf(web("old", "web"))).To(Equal(before))
	})

	It("keeps a Secret that holds another manager's key", func() {
		secret := func(kind string) string {
			return coreInput("Secret", ns, "shared", "type: example.com/"+kind+"\nstringData: {ours: a}")
		}
		applied(secret("one"))
		before, o := uidOf(secret("one")), parse(secret("one"))[0]
		must(clientFor(o).Patch(ctx, o.GetName(), types.MergePatchType, []byte(`{"stringData": {"token": "b"}}`), metav1.PatchOptions{FieldManager: "other"}))

		shim(secret("two"), "apply", "--replace").exits(1).says("it would lose token")

		Expect(uidOf(secret("one"))).To(Equal(before))
	})

	It("never follows from an error, even one about an immutable field", func() {
		claim := func(mode string) string {
			return coreInput("PersistentVolumeClaim", ns, "data", "spec: {accessModes: ["+mode+"], resources: {requests: {storage: 1Gi}}}")
		}
		applied(claim("ReadWriteOnce"))
		before := uidOf(claim("ReadWriteOnce"))

		shim(claim("ReadWriteMany"), "apply", "--replace").exits(1).says("immutable")

		Expect(uidOf(claim("ReadWriteOnce"))).To(Equal(before))
	})

	const pod = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: IMAGE, resources: {limits: {cpu: '0.5'}}}]"
	DescribeTable("covers each kind that precast diff calls replaced", func(apiVersion, kind, rest, one, two, field string) {
		with := func(value, label string) string {
			return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: it, namespace: " + ns + ", labels: {l: " + label + "}}\n" +
				strings.ReplaceAll(rest, one, value) + "\n"
		}
		applied(with(one, "a"))
		before := uidOf(with(one, "a"))
		Expect(applied(with(one, "b"), "--replace").of(kind, "it").Action).To(Equal("updated"))
		shim(with(two, "b"), "apply").exits(1).says(field, "--replace")
		Expect(uidOf(with(one, "a"))).To(Equal(before))

		Expect(applied(with(two, "b"), "--replace").of(kind, "it").Action).To(Equal("replaced"))

		Expect(uidOf(with(two, "b"))).NotTo(Equal(before))
		Expect(applied(with(two, "b")).of(kind, "it").Action).To(Equal("unchanged"))
	},
		Entry("an immutable ConfigMap", "v1", "ConfigMap", "immutable: true\ndata: {a: one}", "one", "two", "data"),
		Entry("a Secret's type", "v1", "Secret", "type: example.com/one\nstringData: {a: b}", "one", "two", "type"),
		Entry("a Job's template", "batch/v1", "Job", "spec: {"+pod+", restartPolicy: Never}}}", "IMAGE", "other", "spec.template"),
		Entry("a StatefulSet's service", "apps/v1", "StatefulSet", "spec: {serviceName: one, selector: {matchLabels: {a: b}}, "+pod+"}}}",
			"one", "two", "spec.serviceName"),
	)
})
