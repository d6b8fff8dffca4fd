package e2e

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
)

// ownController returns a cluster-wide controller as inputs. Its binding is named after its namespace.
func ownController(namespace string) string {
	return strings.ReplaceAll(`apiVersion: apps/v1
kind: Deployment
metadata: {name: argo-rollouts, namespace: NS}
spec:
  selector: {matchLabels: {app: own}}
  template:
    metadata: {labels: {app: own}}
    spec: {serviceAccountName: argo-rollouts, containers: [{name: own, image: "own:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NS}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NS}
subjects: [{kind: ServiceAccount, name: argo-rollouts, namespace: NS}]
`, "NS", namespace)
}

var _ = Describe("transitions", func() {
	var f sealedFleet
	var ns string
	BeforeEach(func() {
		f = newSealedFleet()
		ns = f.Namespace
		cleanUpRollouts()
	})
	liveCluster := func(name string) *unstructured.Unstructured {
		return must(untyped.Resource(sveltosClusterResource).Namespace(ns).Get(ctx, name, metav1.GetOptions{}))
	}
	overrideOf := func(name string) func() string {
		return func() string { return liveCluster(name).GetAnnotations()[sveltos.AgentOverrideAnnotation] }
	}
	runWith := func(config settings) process {
		return startShim(adminKubeconfig, "", "run", "--namespace", ns, "--config", tempFile("config.yaml", config.String()))
	}

	Context("of mode", func() {
		It("lets go of an agent once Sveltos has applied its override, and not before", func() {
			f.AzureIdentity = "WebhookLabel"
			cluster := azureCluster(ns, "c0")
			sveltos := sveltosFor(f.settings, cluster)
			sveltos.deploy()
			applied(f.render(cluster))
			templates := f.podTemplates()

			f.Mode = "Overrides"
			stream := f.render(cluster)
			Expect(applied(stream, "--prune").ofKind("Deployment")).To(ConsistOf(HaveField("Message", ContainSubstring("prune again"))))
			sveltos.patched(liveCluster("c0")).deploy()
			Expect(applied(f.render(), "--prune").ofKind("Deployment")).To(ConsistOf(HaveField("Action", "kept")), "its input is lost")
			Expect(applied(stream, "--prune").ofKind("Deployment")).To(ConsistOf(HaveField("Action", "detached")))
			Expect(f.podTemplates()).To(Equal(templates))
			Expect(managers(sveltos.agent())).To(ConsistOf(sveltosManager))
			expectSettled(stream, "--prune")

			By("letting a later override take the label away")
			Expect(sveltos.deploy().Spec.Template.Labels).NotTo(HaveKey("azure.workload.identity/use"))
		})

		It("warns that leaving Overrides takes a second apply, which restores the patches", func() {
			f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
			cluster := azureCluster(ns, "c0")
			sveltos := sveltosFor(f.settings, cluster)
			applied(f.render(cluster))
			sveltos.patched(liveCluster("c0")).deploy()

			f.Mode = "Deployments"
			Expect(applied(f.render(cluster)).Warnings).To(ContainElement(ContainSubstring("apply again")))
			sveltos.patched(liveCluster("c0")).deploy()
			Expect(applied(f.render(cluster)).Warnings).To(BeEmpty())
			Expect(sveltos.agent()).To(haveAzureAdditions())
		})

		It("takes over the annotations that run has written", func() {
			f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
			cluster := azureCluster(ns, "c0")
			applyAs("test", cluster)
			running := runWith(f.settings)
			soon(overrideOf("c0")).ShouldNot(BeEmpty())
			running.Terminate()
			running.wait()

			first := overrideOf("c0")()
			By("leaving them to run while a stream only registers the cluster")
			applied(cluster)
			expectSettled(cluster)
			Expect(overrideOf("c0")()).To(Equal(first))

			f.AzureIdentity = "ProjectedToken"
			applied(f.render(cluster), "--prune")
			Expect(overrideOf("c0")()).NotTo(Or(BeEmpty(), Equal(first)))
			f.Mode = "Deployments"
			applied(f.render(cluster), "--prune")
			Expect(liveCluster("c0").GetAnnotations()).NotTo(Or(HaveKey(sveltos.AgentOverrideAnnotation), HaveKey("precast.dev/original")))
		})
	})

	Context("of shard", func() {
		It("has each shard's run point its clusters at overrides of its own", func() {
			f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
			var clusters []string
			for i := range 16 {
				clusters = append(clusters, azureCluster(ns, fmt.Sprint("c", i)))
			}
			applyAs("test", clusters...)
			for _, f.Shard = range []string{"1/2", "0/2"} {
				runWith(f.settings)
			}
			for i := range clusters {
				soon(overrideOf(fmt.Sprint("c", i))).Should(MatchRegexp("/precast-override-[01]-"))
			}
		})

		It("lets go of the agents of a shard whose clusters are not in its stream", func() {
			f.AzureIdentity, f.Shard = "WebhookLabel", "1/2"
			var clusters []string
			for i := range 16 {
				clusters = append(clusters, azureCluster(ns, fmt.Sprint("c", i)))
			}
			applied(f.render(clusters...))
			name := deployments(ns)[0].Labels[sveltos.LabelClusterName]
			sveltos := sveltosFor(f.settings, azureCluster(ns, name))
			sveltos.deploy()
			applied(f.render(clusters...))

			f.Mode = "Overrides"
			for _, f.Shard = range []string{"0/2", "1/2"} {
				applied(f.render(clusters...))
			}
			sveltos.patched(liveCluster(name)).deploy()
			Expect(applied(f.renderGenerated(clusters...), "--prune").Summary).To(HaveKeyWithValue("detached", 1))
		})

		It("says where an agent has gone", func() {
			f.Shard = "0/1"
			applied(f.of(16))
			f.Shard = "0/2"
			Expect(applied(f.of(16), "--prune").ofKind("Deployment")).To(ContainElement(HaveField("Message", HavePrefix("it moves to shard 1/2"))))
		})
	})

	It("takes back what was detached, unless the heir has applied it", func() {
		withEnv, without := f.render(rolloutManager(ns, `{env: [{name: OLD, value: "1"}]}`)), f.render(rolloutManager(ns, "{version: v1.9.2}"))
		applied(withEnv)
		shim(withEnv, "detach").exits(0)
		shim(without, "diff").says("takes back")
		applied(without)
		controller := deployment(ns, rolloutsName)
		Expect(controller.Spec.Template.Spec.Containers[0]).To(And(HaveField("Image", HaveSuffix(":v1.9.2")), HaveField("Env", BeEmpty())))
		Expect(managers(controller)).To(ConsistOf("precast"))
		expectSettled(without)

		shim(without, "detach").exits(0)
		kubectlApplies(settings{Namespace: ns}.render(rolloutManager(ns, "{version: v1.9.2}")), "--server-side").exits(0)
		shim(withEnv, "apply").exits(1).says("kubectl")
	})

	It("does not take back an agent of another version", func() {
		applied(f.of(1))
		shim(f.of(1), "detach").exits(0)
		before := deployments(ns)
		f.Version = "v1.13.0"
		shim(f.of(1), "apply").exits(1).says("left alone")
		Expect(deployments(ns)).To(Equal(before))
	})

	It("applies the rest when one object cannot be taken back", func() {
		applied(f.of(2))
		shim(f.of(2), "detach").exits(0)
		guard := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) && strings.HasSuffix(r.URL.Path, "/sveltosclusters/c0") {
				answerWith(w, http.StatusForbidden, metav1.StatusReasonForbidden)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		guard.shim(f.of(3), "apply").exits(1).says("c0 could not be taken back")
		expectExactly(f.of(3))
	})

	It("leaves an aggregated role's rules to the control plane", func() {
		role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + ns + "}, " +
			"aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}, rules: []}"
		applied(role)
		DeferCleanup(deleteAll, role)
		must(typed.RbacV1().ClusterRoles().Patch(ctx, ns, types.MergePatchType,
			[]byte(`{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}`), metav1.PatchOptions{FieldManager: "aggregator"}))
		expectSettled(role)
	})

	Context("of scope", func() {
		DescribeTable("takes the old rights away although the set changes too", func(set, shard string) {
			applied(settings{Namespace: ns, Set: set}.render(rolloutManager(ns, clusterScope)))
			f.Shard = shard
			applied(f.render(rolloutManager(ns, namespaceScope)))
			expectScope(ns, namespaceScope)
		}, Entry("from none", "", ""), Entry("to a shard", "fleet", "0/2"))

		It("warns of the operator's cluster-wide binding", func() {
			operatorInstalls(ns, clusterScope)
			stream := f.render(rolloutManager(ns, namespaceScope))
			shim(stream, "adopt").exits(0)
			Expect(applied(stream).Warnings).To(ContainElement(HavePrefix("ClusterRoleBinding/argo-rollouts still gives")))
		})

		It("keeps an input's binding revoked, and its Roles while it is confined", func() {
			standInForKubelet(ns)
			cart := newNamespace()
			stream := f.render(ownController(ns), controllerScope(ns, cart))
			DeferCleanup(deleteAll, ownController(ns))
			applied(stream)
			expectSettled(stream)
			regrant := fmt.Sprintf(`{"subjects": [{"kind": "ServiceAccount", "name": "argo-rollouts", "namespace": %q}]}`, ns)
			must(typed.RbacV1().ClusterRoleBindings().Patch(ctx, ns, types.MergePatchType, []byte(regrant), metav1.PatchOptions{FieldManager: "kubectl-patch"}))
			shim(stream, "apply").exits(1).says("kubectl-patch", ".subjects")
			applied(stream, "--force-conflicts")
			secretsReach(ns, cart).Should(ConsistOf(ns, cart))

			shim(stream, "delete").exits(0).says("apply without the ControllerScope first")
			expectExactly(stream)
		})
	})

	Context("of a webhook", func() {
		probe := func() error {
			configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
			_, err := typed.CoreV1().ConfigMaps(ns).Create(ctx, configMap, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		}
		// No pod serves it. It covers this spec's namespace alone, and leads to a closed port on loopback.
		install := func() (withPolicy string) {
			home := newNamespace()
			objects := parse(f.of(1, fmt.Sprintf(`{apiVersion: precast.dev/v1alpha1, kind: AdmissionPolicy, metadata: {name: %s}, spec: {
  webhook: {namespace: %s}, plugins: [{builtin: generic, scope: Validating, kinds: ^(Deployment|ConfigMap)$, namespaces: ^%[1]s$}]}}`, ns, home)))
			for _, o := range objects {
				if o.GetKind() == "ValidatingWebhookConfiguration" {
					o.Object["webhooks"].([]any)[0].(map[string]any)["clientConfig"] = map[string]any{"url": "https://127.0.0.1:1/"}
					DeferCleanup(func() { _ = clientFor(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{}) })
				}
			}
			applied(streamOf(objects))
			Eventually(probe).Should(MatchError(ContainSubstring("failed calling webhook")))
			return streamOf(objects)
		}

		It("removes one that is down, although it makes the same run fail", func() {
			withPolicy := install()
			shim(f.of(2), "apply", "--prune", "--max-prune=20").exits(1).says("failed calling webhook")
			Eventually(probe).Should(Succeed())
			applied(f.of(2), "--prune", "--max-prune=20")
			expectExactly(f.of(2), withPolicy)
		})

		It("keeps the server of a configuration that stays", func() {
			withPolicy := install()
			editLive(withPolicy, "ValidatingWebhookConfiguration", `{"metadata": {"annotations": {"precast.dev/keep": "true"}}}`)
			applied(f.of(1), "--prune")
			expectExactly(withPolicy)
		})
	})
})
