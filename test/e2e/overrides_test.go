package e2e

import (
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
)

// expectOverridesInPlace checks that each live cluster points to an override that exists.
func expectOverridesInPlace(namespace string) {
	GinkgoHelper()
	for _, cluster := range must(untyped.Resource(sveltosClusterResource).Namespace(namespace).List(ctx, metav1.ListOptions{})).Items {
		home, name, _ := strings.Cut(cluster.GetAnnotations()[sveltos.AgentOverrideAnnotation], "/")
		Expect(exists(typed.CoreV1().ConfigMaps(home).Get(ctx, name, metav1.GetOptions{}))).To(BeTrue(), cluster.GetName())
	}
}

var _ = Describe("an override that two sets render", func() {
	var (
		owner, sharer sealedFleet
		a, b          string
		first, second string
	)
	BeforeEach(func() {
		owner = newSealedFleet()
		owner.Mode, owner.AzureIdentity = "Overrides", "WebhookLabel"
		sharer = owner
		sharer.Set = "other"
		a, b = azureCluster(owner.Namespace, "a"), azureCluster(owner.Namespace, "b")
		first, second = owner.render(a), sharer.render(b)
		Expect(identities(generatedIn(first))).To(And(HaveLen(1), Equal(identities(generatedIn(second)))))
		applied(first, "--prune")
	})
	// onFirst runs something just before the first request of a method for a ConfigMap other than a record.
	onFirst := func(method string, meanwhile func()) *interceptor {
		once := sync.OnceFunc(meanwhile)
		return intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			if r.Method == method && strings.HasSuffix(r.URL.Path, "/"+generatedIn(first)[0].GetName()) {
				once()
			}
			server.ServeHTTP(w, r)
		})
	}

	It("is applied by both, and then written by neither", func() {
		applied(second, "--prune")
		expectSettled(first, "--prune")
		expectSettled(second, "--prune")
		shim(second, "diff", "--prune").exits(0)
	})

	It("is refused if its data was changed", func() {
		editLive(first, "ConfigMap", `{"data": {"extra": "patch"}}`)
		refusedUnwritten(second, "apply").says("has other data", "--take-over")
	})

	DescribeTable("stays for the other set, and goes with the last", func(ownerLeavesFirst bool, verb string) {
		applied(second, "--prune")
		leave := func(f sealedFleet, stream, cluster string) {
			deleteAll(cluster)
			if verb == "delete" {
				shim(stream, "delete").exits(0)
				Expect(f.records()).NotTo(ContainElement(f.Set))
			} else {
				applied(f.render(), "--prune")
			}
		}
		turns := []func(){func() { leave(owner, first, a) }, func() { leave(sharer, second, b) }}
		if !ownerLeavesFirst {
			turns[0], turns[1] = turns[1], turns[0]
		}
		turns[0]()
		expectExactly(first)
		turns[1]()
		Expect(survivorsOf(first)).To(BeEmpty())
	},
		Entry("when the owner prunes first", true, "prune"),
		Entry("when the owner prunes last", false, "prune"),
		Entry("when the owner deletes first", true, "delete"),
		Entry("when the owner deletes last", false, "delete"),
	)

	It("outlives both sets while a cluster names it", func() {
		applied(second, "--prune")
		applied(owner.render(), "--prune")
		applied(sharer.render(), "--prune")
		expectOverridesInPlace(owner.Namespace)
		deleteAll(a, b)
		applied(sharer.render(), "--prune")
		Expect(survivorsOf(first)).To(BeEmpty())
	})

	It("passes to the other set when its owner detaches", func() {
		applied(second, "--prune")
		shim(first, "detach").exits(0)
		Expect(owner.records()).To(ConsistOf("other"))
		applied(second, "--prune")
		expectSettled(second, "--prune")
		Expect(liveObjects(streamOf(generatedIn(second)))).To(ConsistOf(HaveField("GetAnnotations()", HaveKeyWithValue("precast.dev/set", HaveSuffix("/other")))))
	})

	It("is not deleted if the other set applies just before", func() {
		deleteAll(a)
		onFirst(http.MethodDelete, func() { applied(second) }).shim(owner.render(), "apply", "--prune").exits(0)
		expectExactly(second)
	})

	It("is created again if its owner deletes it just before", func() {
		deleteAll(a)
		nothing := owner.render()
		onFirst(http.MethodPatch, func() { applied(nothing, "--prune") }).shim(second, "apply").exits(0)
		expectExactly(second)
	})
})

var _ = It("lets two streams without a set apply one override, and settle", func() {
	config := settings{Namespace: newNamespace(), Mode: "Overrides", AzureIdentity: "WebhookLabel"}
	first := config.render(azureCluster(config.Namespace, "a"))
	second := render(documents(strings.Replace(config.String(), "name: settings", "name: other", 1), azureCluster(config.Namespace, "b")))
	applyEach([]string{first, second})
	expectSettled(first)
	expectSettled(second)
})
