package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
)

// requestLog has every request that has passed an interceptor.
type requestLog struct {
	mutex sync.Mutex
	lines []string
}

func (l *requestLog) hook(w http.ResponseWriter, r *http.Request, server http.Handler) {
	l.mutex.Lock()
	l.lines = append(l.lines, r.Method+" "+r.URL.String())
	l.mutex.Unlock()
	server.ServeHTTP(w, r)
}

// take returns the requests since the last call.
func (l *requestLog) take() (lines []string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lines, l.lines = l.lines, nil
	return lines
}

var _ = Describe("the cost of run", func() {
	const fleetSize = 25
	var (
		ns, metrics string
		requests    *requestLog
		running     process
		labelled    int
	)
	patchCluster := func(name, patch string, subresource ...string) {
		must(untyped.Resource(sveltosClusterResource).Namespace(ns).Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
	}
	// relabel gives a cluster a label that no render reads, and waits for a reconcile to end.
	relabel := func() {
		GinkgoHelper()
		before := reconcileCount(metrics)
		labelled++
		patchCluster("c0", fmt.Sprintf(`{"metadata": {"labels": {"seen": "%d"}}}`, labelled))
		soon(func() int { return reconcileCount(metrics) }).Should(BeNumerically(">", before))
	}
	// untilFree returns the requests that are made until two reconciles in a row make none.
	untilFree := func() (made []string) {
		GinkgoHelper()
		soon(func() []string {
			relabel()
			relabel()
			latest := requests.take()
			made = append(made, latest...)
			return latest
		}).Should(BeEmpty())
		return made
	}
	start := func(mode string, flags ...string) {
		GinkgoHelper()
		ns, metrics, requests = newNamespace(), freeAddress(), new(requestLog)
		cleanUpRollouts()
		for i := range fleetSize {
			applyAs("test", azureCluster(ns, fmt.Sprint("c", i)))
		}
		applyAs("test", rolloutManager(ns, namespaceScope))
		running = startShim(intercept(requests.hook).Kubeconfig, "", slices.Concat([]string{
			"run", "--namespace", ns, "--metrics-bind-address", metrics, "--config", tempFile("config.yaml", settings{Namespace: ns, Mode: mode}.String()),
		}, flags)...)
		soon(func() string { return string(running.Err.Contents()) }).Should(ContainSubstring("in step"))
		untilFree()
	}
	agentsOf := func(cluster string) func() any {
		return func() any {
			return must(typed.AppsV1().Deployments(ns).List(ctx, metav1.ListOptions{LabelSelector: sveltos.LabelClusterName + "=" + cluster})).Items
		}
	}

	DescribeTable("follows the change", func(mode string) {
		start(mode)
		patchCluster("c1", `{"status": {"ready": true}}`, "status")
		Expect(untilFree()).To(BeEmpty())

		applyAs("test", azureCluster(ns, "new"))
		if mode == "Overrides" {
			soon(func() string { return overrideText(ns, "new") }).ShouldNot(BeEmpty())
		} else {
			soon(agentsOf("new")).Should(HaveLen(1))
		}
		made := untilFree()
		Expect(len(made)).To(BeNumerically("<", 30), "%q", made)
		Expect(made).NotTo(ContainElement(MatchRegexp(`/(deployments|sveltosclusters)\?limit=\d+$`)), "it has listed the whole fleet")

		markReady(deployment(ns, "argo-rollouts"))
		Expect(untilFree()).To(HaveEach(Or(HaveSuffix("/deployments/argo-rollouts"), ContainSubstring("/rolloutmanagers/rollouts/status"))))
	}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))

	It("spares the objects that a reconcile leaves out, and still counts what earlier ones did not prune", func() {
		start("Deployments", "--max-prune=1")
		patchCluster("c1", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
		deleteAll(azureCluster(ns, "c1"), azureCluster(ns, "c2"))
		soon(agentsOf("c2")).Should(BeEmpty())
		untilFree()
		Expect(deployments(ns)).To(HaveLen(fleetSize))
		patchCluster("c1", `{"metadata": {"finalizers": null}}`)
		soon(agentsOf("c1")).Should(BeEmpty())

		By("refusing a whole install, and then one agent more")
		removeAll(untyped.Resource(rolloutManagerResource).Namespace(ns))
		soon(func() string { return string(running.Err.Contents()) }).Should(ContainSubstring("--max-prune"))
		deleteAll(azureCluster(ns, "c5"))
		untilFree()
		Expect(deployments(ns)).To(HaveLen(fleetSize - 1))
	})
})
