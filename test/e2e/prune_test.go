package e2e

import (
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

func resourceListOf(stream, severity string) string {
	return string(must(json.Marshal(map[string]any{
		"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": parse(stream),
		"results": []map[string]string{{"severity": severity, "message": "the patch is broken"}},
	})))
}

var _ = Describe("prune", func() {
	var f sealedFleet
	BeforeEach(func() { f = newSealedFleet() })

	It("removes what left the set, only when asked, and nothing else", func() {
		const input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: input, namespace: %s}}"
		before, after := f.of(3, fmt.Sprintf(input, f.Namespace)), f.of(2)
		applied(before)
		f.retire(2)
		stranger := sveltosFor(f.settings, sveltosCluster(f.Namespace, "gone")).deploy()

		applied(after)
		Expect(applied(after, "--prune", "--dry-run").Summary).To(HaveKeyWithValue("pruned", 1))
		expectExactly(before)

		Expect(applied(after, "--prune").Summary).To(HaveKeyWithValue("pruned", 1))
		expectExactly(after, before)
		Expect(deployments(f.Namespace)).To(ContainElement(HaveField("UID", stranger.UID)))
		Expect(exists(typed.CoreV1().ConfigMaps(f.Namespace).Get(ctx, "input", metav1.GetOptions{}))).To(BeTrue())
	})

	It("refuses a stream that may not be whole, before any write", func() {
		applied(f.of(1))
		whole := f.of(3)
		objects := parse(whole)
		last := len(objects) - 1
		renamed := parse(whole)
		renamed[last-1].SetName("another")

		for name, c := range map[string]struct{ stream, message string }{
			"unsealed":        {settings{Namespace: f.Namespace}.render(sveltosClusters(f.Namespace, 3)...), "seal"},
			"cut short":       {streamOf(objects[:last-1]), "seal"},
			"an object lost":  {streamOf(slices.Delete(parse(whole), last-1, last)), "seal"},
			"an object other": {streamOf(renamed), "seal"},
			"the seal alone":  {streamOf(objects[last:]), "seal"},
			"no bytes":        {"", "empty"},
			"comments alone":  {"# nothing\n---\n", "empty"},
			"an empty list":   {`{"apiVersion": "v1", "kind": "List", "items": []}`, "empty"},
			"an error result": {resourceListOf(whole, "error"), "the patch is broken"},
		} {
			By(name)
			refusedUnwritten("", "apply", "--prune", "-f", tempFile("stream.yaml", c.stream)).says(c.message)
		}

		applied(resourceListOf(whole, "warning"), "--prune")
		expectExactly(whole)
	})

	It("refuses a record of a later format", func() {
		applied(f.of(2))
		f.retire(1)
		must(typed.CoreV1().ConfigMaps(f.Namespace).Patch(ctx, f.Set, types.MergePatchType,
			[]byte(`{"metadata": {"annotations": {"precast.dev/record": "v2"}}}`), metav1.PatchOptions{}))
		refusedUnwritten(f.of(1), "apply", "--prune").says("v2", "upgrade")
		refusedUnwritten(f.of(1), "delete").says("v2", "upgrade")
	})

	Describe("limits", func() {
		shrinkTo := func(clusters int, flags ...string) int {
			GinkgoHelper()
			f.retire(clusters)
			return applied(f.of(clusters), append(flags, "--prune")...).Summary["pruned"]
		}
		stopsAt := func(clusters int, flags ...string) {
			GinkgoHelper()
			f.retire(clusters)
			refusedUnwritten(f.of(clusters), append([]string{"apply", "--prune"}, flags...)...).says("--max-prune")
		}

		It("stops at more than 10 objects that are more than a fifth of the set", func() {
			applied(f.of(55))
			Expect(shrinkTo(44)).To(Equal(11), "a fifth exactly")
			Expect(shrinkTo(34)).To(Equal(10), "over a fifth, but only 10")
			stopsAt(23)
			stopsAt(23, "--max-prune=10")
			Expect(shrinkTo(23, "--max-prune=11")).To(Equal(11))
			stopsAt(22, "--max-prune=0")
		})

		It("stops at more than 100 objects of a large set", func() {
			f.Drift = true
			applied(f.of(260))
			Expect(shrinkTo(210, "--dry-run")).To(Equal(100))
			stopsAt(209)
			Expect(shrinkTo(209, "--max-prune=102")).To(Equal(102))
			Expect(deployments(f.Namespace)).To(HaveLen(2 * 209))
		})
	})
})

// removal takes all that was generated for a stream out of the cluster. What remains is a stream of the same set.
type removal func(stream, remains string) report

var _ = DescribeTableSubtree("what is never removed", func(remove removal) {
	var (
		f       sealedFleet
		nothing string
	)
	BeforeEach(func() {
		f = newSealedFleet()
		nothing = f.render()
	})

	It("keeps a Secret that holds data, and an object annotated precast.dev/keep", func() {
		cleanUpRollouts()
		stream := f.render(rolloutManager(f.Namespace, "{}"))
		applied(stream)
		editLive(stream, "Secret", `{"stringData": {"slack-token": "xoxb"}}`)
		editLive(stream, "Service", `{"metadata": {"annotations": {"precast.dev/keep": "true"}}}`)
		editLive(stream, "ServiceAccount", `{"metadata": {"annotations": {"precast.dev/keep": "false"}}}`)

		Expect(remove(stream, nothing).Summary).To(HaveKeyWithValue("kept", 2))
		Expect(survivorsOf(stream)).To(ConsistOf(HavePrefix("Secret/"), HavePrefix("Service/")))
		secret := must(typed.CoreV1().Secrets(f.Namespace).Get(ctx, "argo-rollouts-notification-secret", metav1.GetOptions{}))
		Expect(secret.Data).To(HaveKeyWithValue("slack-token", []byte("xoxb")))
	})

	It("keeps a Namespace, and the agent that runs in its own cluster", func() {
		stream := render(fmt.Sprintf(`apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: settings}
spec:
  target: SveltosCluster/%s/c0
  set: {name: %s, namespace: %[1]s}
  sveltos: {version: %[3]s, namespace: %[1]s, placement: Managed}
---
%[4]s`, f.Namespace, f.Set, sveltosVersion, sveltosCluster(f.Namespace, "c0")))
		applied(stream)
		DeferCleanup(typed.RbacV1().ClusterRoles().Delete, ctx, "sveltos-agent-manager-role", metav1.DeleteOptions{})
		DeferCleanup(typed.RbacV1().ClusterRoleBindings().Delete, ctx, "sveltos-agent-manager-rolebinding", metav1.DeleteOptions{})

		Expect(remove(stream, nothing).of("Namespace", f.Namespace).Message).To(ContainSubstring("Namespace is never deleted"))
		Expect(must(typed.CoreV1().Namespaces().Get(ctx, f.Namespace, metav1.GetOptions{})).DeletionTimestamp).To(BeNil())
		expectExactly(stream)
	})

	It("neither deletes nor strips an agent until its cluster is gone", func() {
		f.AzureIdentity, f.Drift = "WebhookLabel", true
		cluster := azureCluster(f.Namespace, "c0")
		stream := f.render(cluster, capiCluster(f.Namespace, "c0"))
		applied(stream)
		sveltosFor(f.settings, cluster).deploy()
		before := deployments(f.Namespace)

		Expect(remove(stream, nothing).ofKind("Deployment")).To(And(HaveLen(4),
			HaveEach(And(HaveField("Action", "kept"), HaveField("Message", ContainSubstring("cluster"))))))
		Expect(deployments(f.Namespace)).To(Equal(before))

		f.retire(0)
		remove(stream, nothing)
		Expect(deployments(f.Namespace)).To(And(HaveLen(2), HaveEach(HaveField("Labels", HaveKeyWithValue("cluster-type", "capi")))))
	})

	It("keeps an override ConfigMap until no live cluster points to it", func() {
		f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
		stream := f.render(azureCluster(f.Namespace, "c0"))
		applied(stream)

		Expect(remove(stream, nothing).Summary).To(HaveKeyWithValue("kept", 1))
		Expect(survivorsOf(stream)).To(ConsistOf(ContainSubstring("precast-override-")))

		f.retire(0)
		remove(stream, nothing)
		Expect(survivorsOf(stream)).To(BeEmpty())
	})

	It("keeps the aggregate roles until the last install goes", func() {
		cleanUpRollouts()
		other := newSealedFleet()
		install := func(f sealedFleet) string { return f.render(rolloutManager(f.Namespace, "{namespaceScoped: true}")) }
		first, second := install(f), install(other)
		applied(first)
		applied(second)

		remove(first, nothing)
		expectExactly(second, first)
		remove(second, other.render())
		remove(first, nothing) // They are members of the set that made them.
		Expect(survivorsOf(first, second)).To(BeEmpty())
	})
},
	Entry("by prune", removal(func(_, remains string) report { return applied(remains, "--prune", "--max-prune=100") })),
	Entry("by delete", removal(func(stream, _ string) report { return shim(stream, "delete", "--output=json").exits(0).report() })),
)

var _ = Describe("prune in Overrides mode", func() {
	It("removes an old override in the run that points the cluster at the new one", func() {
		f := newSealedFleet()
		f.Mode = "Overrides"
		withIdentity := func(identity string) string {
			f.AzureIdentity = identity
			return f.render(azureCluster(f.Namespace, "c0"))
		}
		before, after := withIdentity("WebhookLabel"), withIdentity("ProjectedToken")
		applied(before)
		Expect(applied(after, "--prune", "--dry-run").Summary).To(HaveKeyWithValue("pruned", 1))
		Expect(applied(after, "--prune").Summary).To(HaveKeyWithValue("pruned", 1))
		expectExactly(after, before)
	})
})

var _ = Describe("delete", func() {
	It("removes the generated objects and the record, leaves the inputs, and can be repeated", func() {
		cleanUpRollouts()
		f := newSealedFleet()
		stream := f.ofRevision("1", 12, rolloutManager(f.Namespace, "{}"))
		applied(stream)
		f.retire(0)

		shim(stream, "delete", "--dry-run").exits(0)
		expectExactly(stream)

		Expect(shim(stream, "delete", "--output=json").exits(0).report().Summary).To(HaveKeyWithValue("deleted", len(generatedIn(stream))))
		Expect(survivorsOf(stream)).To(BeEmpty())
		Expect(must(typed.CoreV1().ConfigMaps(f.Namespace).List(ctx, metav1.ListOptions{})).Items).To(ConsistOf(HaveField("Name", "patches")))

		proxy := intercept(nil)
		proxy.shim(stream, "delete").exits(0)
		Expect(proxy.writes()).To(BeEmpty())
	})

	It("keeps the record while the set has members, so that a later prune finds them", func() {
		f := newSealedFleet()
		all := f.of(2)
		applied(all)
		f.retire(0)
		shim(f.of(1), "delete").exits(0)
		Expect(deployments(f.Namespace)).To(HaveLen(1))
		Expect(exists(f.record())).To(BeTrue())

		applied(f.render(), "--prune")
		Expect(survivorsOf(all)).To(BeEmpty())
	})

	It("leaves an object of the same name that precast did not apply", func() {
		cleanUpRollouts()
		f := newSealedFleet()
		stream := f.render(rolloutManager(f.Namespace, "{}"))
		applyAs("helm", fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: argo-rollouts, namespace: %s}}", f.Namespace))
		shim(stream, "delete").exits(0)
		Expect(survivorsOf(stream)).To(ConsistOf(HavePrefix("ServiceAccount/")))
	})

	It("refuses a stream that does not match its seal", func() {
		f := newSealedFleet()
		stream := f.of(2)
		applied(stream)
		f.retire(0)
		damaged := slices.DeleteFunc(parse(stream), func(o *unstructured.Unstructured) bool { return o.GetLabels()["cluster-name"] == "c0" })
		refusedUnwritten(streamOf(damaged), "delete").says("seal")
	})
})
