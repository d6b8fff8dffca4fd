package e2e

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("batches", func() {
	var f sealedFleet
	running := func(clusters int) {
		GinkgoHelper()
		f = newSealedFleet()
		applied(f.ofRevision("old", clusters))
		markAllReady(f.Namespace)
	}
	at := func(revision string) (names []string) {
		for _, d := range deployments(f.Namespace) {
			if d.Spec.Template.Labels["revision"] == revision {
				names = append(names, d.Name)
			}
		}
		return names
	}
	untouched := HaveField("Generation", BeEquivalentTo(1))
	restarted := func() []string { return at("new") }

	// slowKubelet makes a restarted Deployment ready only after the shim has seen that it is not.
	// It returns, for each restart so far, how many of the earlier ones the shim had seen ready.
	slowKubelet := func() (*interceptor, func() []int) {
		var mutex sync.Mutex
		polls, seenReady, atRestart := map[string]int{}, 0, []int{}
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			if name := path.Base(r.URL.Path); strings.Contains(r.URL.Path, "/deployments/") {
				mutex.Lock()
				defer mutex.Unlock()
				if count, isRestarted := polls[name]; isWrite(r) {
					polls[name], atRestart = 0, append(atRestart, seenReady)
				} else if isRestarted && r.Method == http.MethodGet {
					if polls[name]++; count == 1 {
						markReady(deployment(f.Namespace, name))
						seenReady++
					}
				}
			}
			server.ServeHTTP(w, r)
		})
		return proxy, func() []int {
			mutex.Lock()
			defer mutex.Unlock()
			return slices.Clone(atRestart)
		}
	}

	It("starts each batch only when the one before is ready", func() {
		running(5)
		kubelet, readyAtRestart := slowKubelet()
		kubelet.shim(f.ofRevision("new", 5), "apply", "--batch-size=2").exits(0)
		Expect(readyAtRestart()).To(Equal([]int{0, 0, 2, 2, 4}))
	})

	It("are the same under run", func() {
		running(5)
		kubelet, readyAtRestart := slowKubelet()
		startShim(kubelet.Kubeconfig, "", "run", "--namespace", f.Namespace, "-f", tempFile("out.yaml", f.ofRevision("new", 5)), "--batch-size=2")
		Eventually(restarted).Should(HaveLen(5))
		Expect(readyAtRestart()[:5]).To(Equal([]int{0, 0, 2, 2, 4}))
	})

	It("stops at the first bad batch, also on a rerun, and prunes nothing", func() {
		running(7)
		f.retire(6)
		bad := f.ofRevision("new", 6)
		flags := []string{"apply", "--prune", "--batch-size=2", "--timeout=1s"}

		out := shim(bad, flags...).exits(1)
		first := restarted()
		Expect(first).To(HaveLen(2))
		out.says(first...)

		shim(bad, flags...).exits(1).says(first...)
		Expect(restarted()).To(Equal(first))
		Expect(deployments(f.Namespace)).To(HaveLen(7))

		By("letting a mended change through")
		kubelet := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			server.ServeHTTP(w, r)
			if r.Method == http.MethodPatch && isWrite(r) && strings.Contains(r.URL.Path, "/deployments/") {
				markReady(deployment(f.Namespace, path.Base(r.URL.Path)))
			}
		})
		kubelet.shim(f.ofRevision("mended", 6), "apply", "--prune", "--batch-size=2").exits(0)
		Expect(at("mended")).To(HaveLen(6))
		Expect(deployments(f.Namespace)).To(HaveLen(6))
	})

	It("knows a bad change on a rerun although it has other values for each cluster", func() {
		f = newSealedFleet()
		var clusters []string
		for _, name := range []string{"a", "b", "c", "d"} {
			clusters = append(clusters, strings.Replace(azureCluster(f.Namespace, name), "clientID: client", "clientID: client-"+name, 1))
		}
		applied(f.render(clusters...))
		markAllReady(f.Namespace)

		f.AzureIdentity = "ProjectedToken"
		for range 2 {
			shim(f.render(clusters...), "apply", "--batch-size=2", "--timeout=1s").exits(1)
			Expect(deployments(f.Namespace)).To(ConsistOf(untouched, untouched, Not(untouched), Not(untouched)))
		}
	})

	It("begins at more than 50 restarts, and a rerun with fewer left does not go past the bad batch", func() {
		running(51)
		bad := f.ofRevision("new", 51)
		for range 2 {
			shim(bad, "apply", "--timeout=1s").exits(1)
			Expect(restarted()).To(HaveLen(25))
		}
	})

	It("restarts 50 at once, and counts neither new agents nor changes outside the pod", func() {
		running(50)
		Expect(applied(f.ofRevision("new", 53)).Summary).To(HaveKeyWithValue("restarted", 50))
		f.Set = "renamed"
		Expect(applied(f.ofRevision("new", 53), "--take-over").Summary).NotTo(HaveKey("restarted"))
	})

	It("takes its threshold from --max-restarts", func() {
		running(26)
		shim(f.ofRevision("new", 26), "apply", "--max-restarts=25", "--timeout=1s").exits(1)
		Expect(restarted()).To(HaveLen(25))
	})
})
