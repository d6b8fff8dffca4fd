package e2e

import (
	"net/http"
	"path"
	"strings"
	"time"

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

	It("starts each batch only when the one before is ready", func() {
		running(5)
		run := startShim(adminKubeconfig, f.ofRevision("new", 5), "apply", "--batch-size=2")
		for _, want := range []int{2, 4} {
			Eventually(restarted).Should(HaveLen(want))
			Consistently(restarted, 500*time.Millisecond, 100*time.Millisecond).Should(HaveLen(want))
			markAllReady(f.Namespace)
		}
		Eventually(restarted).Should(HaveLen(5))
		markAllReady(f.Namespace)
		run.wait().exits(0)
	})

	It("are the same under run", func() {
		running(5)
		startShim(adminKubeconfig, "", "run", "--namespace", f.Namespace, "-f", tempFile("out.yaml", f.ofRevision("new", 5)), "--batch-size=2")
		soon(restarted).Should(HaveLen(2))
		Consistently(restarted, time.Second, 100*time.Millisecond).Should(HaveLen(2))
		markAllReady(f.Namespace)
		soon(restarted).Should(HaveLen(4))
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
