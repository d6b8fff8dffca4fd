package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
)

var _ = DescribeTableSubtree("waves under run", func(mode string) {
	var (
		ns, dir string
		config  settings
	)
	agentOf := func(cluster string) *appsv1.Deployment {
		found := must(typed.AppsV1().Deployments(ns).List(ctx, metav1.ListOptions{LabelSelector: sveltos.LabelClusterName + "=" + cluster})).Items
		if len(found) == 0 {
			return new(appsv1.Deployment)
		}
		return &found[0]
	}
	// given is what the shim has written for a cluster.
	given := func(cluster string) func() string {
		return func() string {
			if mode == "Overrides" {
				return overrideText(ns, cluster)
			}
			return fmt.Sprint(agentOf(cluster).Spec.Template.Labels)
		}
	}
	// comeUp does what Sveltos and the kubelet would with a good change.
	comeUp := func(cluster string) {
		GinkgoHelper()
		if mode == "Overrides" {
			live := must(untyped.Resource(sveltosClusterResource).Namespace(ns).Get(ctx, cluster, metav1.GetOptions{}))
			sveltosFor(config, sveltosCluster(ns, cluster)).patched(live).deploy()
		}
		markReady(agentOf(cluster))
	}
	write := func(name, text string) {
		Expect(os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600)).To(Succeed())
	}
	publish := func(revision string) {
		write("patch", localConfig(patchConfigMap(ns, "global", `[{"op": "add", "path": "/spec/template/metadata/labels/revision", "value": "`+revision+`"}]`)))
	}
	BeforeEach(func() {
		ns = newNamespace()
		config = settings{Namespace: ns, Mode: mode, PatchConfigMap: "global"}
		applyAs("test", sveltosCluster(ns, "main"), strings.Replace(sveltosCluster(ns, "pilot"), "metadata: {", "metadata: {labels: {ring: first}, ", 1))
		dir = writeFolder(map[string]string{"precast": config.String()})
		publish("stable")
		shim("", "run", "--once", "--namespace", ns, "--config", dir).exits(0)
		comeUp("pilot")
		comeUp("main")
		write("precast", config.String()+"    waves: [ring=first]\n")
	})

	It("stops --once at the first wave, also on a rerun", func() {
		publish("broken")
		for range 2 {
			shim("", "run", "--once", "--namespace", ns, "--config", dir, "--timeout=1s").exits(1).says("wave 1")
			Expect(given("pilot")()).To(ContainSubstring("broken"))
			Expect(given("main")()).To(ContainSubstring("stable"))
		}
	})

	It("fails --once again after a bad last wave", func() {
		once := func() outcome { return shim("", "run", "--once", "--namespace", ns, "--config", dir, "--timeout=1s") }
		publish("broken")
		once().exits(1).says("wave 1")
		comeUp("pilot")
		once().exits(1).says("wave 2")
		once().exits(1).says("since an earlier run restarted them")
		comeUp("main")
		once().exits(0)
	})

	It("keeps a change from a cluster that is selected for it later, if the first wave has gone down with it", func() {
		write("trial", `{apiVersion: precast.dev/v1alpha1, kind: Patch, metadata: {name: trial}, spec: {clusterSelector: trial, target: {kind: Deployment},
  patch: '[{"op": "add", "path": "/spec/template/metadata/labels/trial", "value": "broken"}]'}}`)
		proxy, metrics := intercept(nil), freeAddress()
		running := startShim(proxy.Kubeconfig, "", "run", "--namespace", ns, "--config", dir, "--timeout=1h", "--metrics-bind-address", metrics)
		logged := func() string { return string(running.Err.Contents()) }
		label := func(cluster, key string) {
			must(untyped.Resource(sveltosClusterResource).Namespace(ns).
				Patch(ctx, cluster, types.MergePatchType, []byte(`{"metadata": {"labels": {"`+key+`": "yes"}}}`), metav1.PatchOptions{}))
		}
		soon(logged).Should(ContainSubstring("in step"))
		label("pilot", "trial")
		soon(given("pilot")).Should(ContainSubstring("broken"))
		comeUp("pilot")
		soon(logged).Should(ContainSubstring("restarted"))
		reconciles := reconcileCount(metrics)
		label("pilot", "seen") // The reconcile that follows the shim's own write must be over.
		soon(func() int { return reconcileCount(metrics) }).Should(BeNumerically(">", reconciles))

		agent := agentOf("pilot")
		agent.Status = appsv1.DeploymentStatus{}
		must(typed.AppsV1().Deployments(ns).UpdateStatus(ctx, agent, metav1.UpdateOptions{}))
		reads := proxy.readsOf(agent.Name)
		label("main", "trial")
		soon(func() int { return proxy.readsOf(agent.Name) }).Should(BeNumerically(">", reads+5))
		Expect(given("main")()).NotTo(ContainSubstring("broken"))
		markReady(agentOf("pilot"))
		soon(given("main")).Should(ContainSubstring("broken"))
	})

	It("serves a new cluster and a revert during a wait, and lets only a good change through", func() {
		proxy := intercept(nil)
		running := startShim(proxy.Kubeconfig, "", "run", "--namespace", ns, "--config", dir, "--timeout=1h")
		soon(func() string { return string(running.Err.Contents()) }).Should(ContainSubstring("in step"))
		waitsForPilot := func() {
			GinkgoHelper()
			name := agentOf("pilot").Name
			before := proxy.readsOf(name)
			soon(func() int { return proxy.readsOf(name) }).Should(BeNumerically(">", before+3))
			Expect(given("main")()).To(ContainSubstring("stable"))
		}

		publish("broken")
		soon(given("pilot")).Should(ContainSubstring("broken"))
		waitsForPilot()
		applyAs("test", sveltosCluster(ns, "added"))
		soon(given("added")).Should(ContainSubstring("broken"))
		waitsForPilot()
		deleteAll(sveltosCluster(ns, "added"))

		publish("stable")
		soon(given("pilot")).Should(ContainSubstring("stable"))
		comeUp("pilot")

		publish("mended")
		soon(given("pilot")).Should(ContainSubstring("mended"))
		waitsForPilot()
		comeUp("pilot")
		soon(given("main")).Should(ContainSubstring("mended"))
	})
}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))
