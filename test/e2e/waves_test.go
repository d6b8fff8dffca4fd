package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
)

// setRollout gives a Deployment the status of a rollout that has no available pod.
func setRollout(d *appsv1.Deployment, reason, when string) {
	GinkgoHelper()
	status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 0, "availableReplicas": 0,
		"conditions": [{"type": "Progressing", "status": "False", "reason": %q, "lastUpdateTime": %q}]}}`, d.Generation, reason, when)
	must(typed.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, status, metav1.PatchOptions{}, "status"))
}

const longAgo, farAhead = "2001-01-01T00:00:00Z", "2101-01-01T00:00:00Z"

var _ = Describe("waves", func() {
	var f sealedFleet
	names := []string{"a", "b", "canary"}
	// stream has the cluster canary in the first wave, and a Patch that gives every agent an image.
	stream := func(image string, more ...string) string {
		GinkgoHelper()
		inputs := append(more, strings.Replace(f.String(), "  sveltos:\n", "  sveltos:\n    waves: [name=canary]\n", 1), `apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: image}
spec:
  target: {kind: Deployment}
  patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.com/agent:`+image+`"}]'
`)
		for _, name := range names {
			inputs = append(inputs, strings.Replace(sveltosCluster(f.Namespace, name), "metadata: {", "metadata: {labels: {name: "+name+"}, ", 1))
		}
		return render(documents(inputs...))
	}
	running := func(image string) (clusters []string) {
		for _, d := range deployments(f.Namespace) {
			if d.Spec.Template.Spec.Containers[0].Image == "example.com/agent:"+image {
				clusters = append(clusters, d.Labels[sveltos.LabelClusterName])
			}
		}
		return clusters
	}
	standIns := map[string]fakeSveltos{}
	deploy := func(cluster string) *appsv1.Deployment {
		return standIns[cluster].patched(must(untyped.Resource(sveltosClusterResource).Namespace(f.Namespace).Get(ctx, cluster, metav1.GetOptions{}))).deploy()
	}
	// world stands in for Sveltos and the kubelet: after each write, a pod of a bad image misses its deadline, and any other becomes ready.
	world := func() *interceptor {
		return intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			server.ServeHTTP(w, r)
			var d *appsv1.Deployment
			switch name := path.Base(r.URL.Path); {
			case isWrite(r) && strings.Contains(r.URL.Path, "/sveltosclusters/") && f.Mode == "Overrides":
				d = deploy(name)
			case isWrite(r) && strings.Contains(r.URL.Path, "/deployments/"):
				d = deployment(f.Namespace, name)
			default:
				return
			}
			if strings.Contains(d.Spec.Template.Spec.Containers[0].Image, ":bad") {
				setRollout(d, "ProgressDeadlineExceeded", farAhead)
			} else {
				markReady(d)
			}
		})
	}
	begin := func(mode string) {
		GinkgoHelper()
		f = newSealedFleet()
		f.Mode = mode
		for _, name := range names {
			standIns[name] = sveltosFor(f.settings, sveltosCluster(f.Namespace, name))
		}
	}
	agentOf := func(cluster string) *appsv1.Deployment { return standIns[cluster].agent() }

	DescribeTable("stop a bad change after the first, also on a rerun, and let its revert through", func(mode string) {
		begin(mode)
		good, bad, proxy := stream("good"), stream("bad"), world()
		proxy.shim(good, "apply", "--wait").exits(0)
		for range 2 {
			proxy.shim(bad, "apply").exits(1).says("wave 1", "2 more workloads not restarted")
			Expect(running("bad")).To(ConsistOf("canary"))
		}
		proxy.shim(stream("bad-too"), "apply").exits(1).says("wave 1")
		Expect(running("good")).To(ConsistOf("a", "b"))

		proxy.shim(good, "apply", "--wait").exits(0)
		shim(good, "status").exits(0)

		By("going past an agent that was down before")
		setRollout(agentOf("canary"), "NewReplicaSetAvailable", longAgo)
		proxy.shim(bad, "apply").exits(1).says("down before the change", "wave 2")
	}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))

	DescribeTableSubtree("after a bad batch", func(mode string) {
		// imageOf is a Patch that has the last word on the image of the clusters that it selects.
		imageOf := func(selector, image string) string {
			return fmt.Sprintf(`apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: later-%s}
spec:
  clusterSelector: %q
  target: {kind: Deployment}
  patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.com/agent:%[1]s"}]'
`, image, selector)
		}
		var proxy *interceptor
		BeforeEach(func() {
			begin(mode)
			proxy = world()
			proxy.shim(stream("first"), "apply").exits(0)
			proxy.shim(stream("good"), "apply").exits(0)
		})

		It("fail a rerun that has nothing left to restart, until the agents are up", func() {
			bad := stream("good", imageOf("name!=canary", "bad"))
			proxy.shim(bad, "apply").exits(1).says("wave 2")
			proxy.shim(bad, "apply").exits(1).says("since an earlier run restarted them")
			markAllReady(f.Namespace)
			proxy.shim(bad, "apply").exits(0)

			By("not blaming the rollout for an agent that goes down later")
			setRollout(agentOf("a"), "NewReplicaSetAvailable", longAgo)
			proxy.shim(bad, "apply").exits(0)
		})

		It("let no other change past the broken wave", func() {
			proxy.shim(stream("bad"), "apply").exits(1).says("wave 1")
			proxy.shim(stream("bad", imageOf("name!=canary", "bad-too")), "apply").exits(1).says("wave 1", "2 more workloads not restarted")
			Expect(running("good")).To(ConsistOf("a", "b"))
		})

		It("let a revert through although an agent that the change never reached is down", func() {
			proxy.shim(stream("bad"), "apply").exits(1).says("wave 1")
			setRollout(agentOf("a"), "NewReplicaSetAvailable", longAgo)
			proxy.shim(stream("good"), "apply", "--timeout=1s").exits(0)
			Expect(running("good")).To(ConsistOf(names))
		})
	}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))

	It("do not count a deadline that was missed before the revert", func() {
		begin("Deployments")
		good := stream("good")
		world().shim(good, "apply").exits(0)
		world().shim(stream("bad"), "apply").exits(1)
		name, isReverted, polls := agentOf("canary").Name, false, 0
		intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			server.ServeHTTP(w, r)
			if path.Base(r.URL.Path) != name {
				return
			} else if isWrite(r) {
				isReverted = true
				setRollout(agentOf("canary"), "ProgressDeadlineExceeded", longAgo)
			} else if isReverted {
				if polls++; polls == 2 {
					markReady(agentOf("canary"))
				}
			}
		}).shim(good, "apply").exits(0)
	})

	It("call no cluster ready whose agent is missing, or has not taken its override", func() {
		begin("Overrides")
		good, next := stream("good"), stream("next")
		shim(good, "apply", "--wait", "--timeout=1s").exits(1).says("it has no sveltos-agent")
		shim(good, "status").exits(1).says("it has no sveltos-agent")
		for _, name := range names {
			markReady(deploy(name))
		}
		shim(good, "status").exits(0)
		shim(next, "diff").exits(1).says("restarted")
		shim(next, "apply", "--timeout=1s").exits(1).says("is behind", "wave 1")
	})

	Context("beside Sveltos' controllers", func() {
		controller := func(role string, flags ...string) string {
			return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: %s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: manager, image: "docker.io/projectsveltos/%[1]s:v1", args: [%[3]s]}]}
`, role, f.Namespace, strings.Join(flags, ", "))
		}
		global := func(value string) string {
			return patchConfigMap(f.Namespace, "global", `[{"op": "add", "path": "/spec/template/metadata/labels/global", "value": "`+value+`"}]`)
		}
		BeforeEach(func() { begin("Overrides") })

		It("refuse an override that would drop global patches, and write changed ones last", func() {
			applyAs("helm", controller("classifier", "--agent-in-mgmt-cluster", "--sveltos-agent-config=global"), global("one"))
			shim(stream("good"), "apply").exits(1).says("would replace the global patches", "patchConfigMap: global", "nothing was written")
			f.PatchConfigMap = "global"
			world().shim(stream("good", global("one")), "apply").exits(0)
			proxy := world()
			proxy.shim(stream("good", global("two")), "apply", "--force-conflicts").exits(0).says("at once", "Patch")
			Expect(strings.Join(proxy.writes(), "\n")).To(MatchRegexp(`(?s)precast-override-.*/canary.*(/a|/b).*(/a|/b).*configmaps/global`))
		})

		It("report a drift agent that still has a removed patch, and restart its controller on request", func() {
			f.Drift = true
			applyAs("helm", controller("addon-controller"))
			canary := sveltosCluster(f.Namespace, "canary")
			standIns["drift"] = fakeSveltos{body: standIns["canary"].body.DeepCopy()}
			drift := standIns["drift"].body
			drift.Labels[sveltos.LabelFeature] = sveltos.FeatureDrift
			applied(stream("old"))
			drift.Spec.Template.Spec.Containers[0].Image = "example.com/agent:old"
			markReady(standIns["drift"].deploy())
			markReady(standIns["canary"].deploy())

			plain := f.render(canary)
			deleteAll(sveltosCluster(f.Namespace, "a"), sveltosCluster(f.Namespace, "b"))
			for range 2 {
				shim(plain, "apply", "--prune").exits(0).says("behind", "--restart-addon-controller")
			}
			shim(plain, "status").exits(1).says("is behind")
			intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				defer GinkgoRecover()
				if server.ServeHTTP(w, r); isWrite(r) && path.Base(r.URL.Path) == "addon-controller" {
					drift.Spec.Template.Spec.Containers[0].Image = "example.com/unpatched:v1"
					markReady(standIns["drift"].deploy())
				}
			}).shim(plain, "apply", "--restart-addon-controller").exits(0)
			shim(plain, "status").exits(0)
		})

		It("refuse an override for grouped agents", func() {
			applyAs("helm", controller("classifier", "--agent-in-mgmt-cluster", "--agent-clusters-per-instance=10"))
			shim(stream("good"), "apply").exits(1).says("grouped agents", "nothing was written")
		})

		It("say that agents in managed clusters cannot be seen", func() {
			applyAs("helm", controller("classifier", "--report-mode=0"))
			good := stream("good")
			applied(good)
			shim(good, "status").exits(0).says("3 unverified", "runs in a managed cluster")
		})
	})
})
