package e2e

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/manual"
)

// blocksOf returns the code blocks of one language in a section of the manual.
func blocksOf(page, section, language string) []string {
	GinkgoHelper()
	blocks := manual.Blocks(manual.Section(manual.Page(GinkgoTB(), page), section), language)
	Expect(blocks).NotTo(BeEmpty())
	return blocks
}

// readersShell starts scripts in a folder that has the files below rollouts/.
func readersShell(files map[string]string) func(script string) process {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.Rename(writeFolder(files), filepath.Join(dir, "rollouts"))).To(Succeed())
	path := manual.Path(precastBinary, shimBinary, testenv.Tool(GinkgoTB(), "kubectl"))
	return func(script string) process {
		return start("bash", adminKubeconfig, "", []string{"-eo", "pipefail", "-c", `cd "$0"; export "$1"; ` + script, dir, path})
	}
}

// installTutorialsFleet applies the tutorial's saved export, all in one namespace, and returns its clusters.
func installTutorialsFleet(ns string) (clusters []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, kind := range []string{"ClusterProfile", "Profile"} {
		serveCRD(testenv.CRD("config.projectsveltos.io", kind, "v1beta1"))
	}
	export := parse(string(must(os.ReadFile(filepath.Join(testenv.Root(GinkgoTB()), "examples", "tutorial", "live.yaml")))))[0]
	Expect(export.EachListItem(func(item runtime.Object) error {
		o, _ := item.(*unstructured.Unstructured)
		o.SetNamespace(ns)
		applyAs("helm", streamOf([]*unstructured.Unstructured{o}))
		if o.GetKind() == "SveltosCluster" {
			clusters = append(clusters, o)
		}
		return nil
	})).To(Succeed())
	return clusters
}

var _ = It("the tutorial gives just the Azure agents their pod label, and they keep Sveltos' own patch", func() {
	ns := newNamespace()
	clusters := installTutorialsFleet(ns)
	reconcile := func() {
		for _, cluster := range clusters {
			live := must(clientFor(cluster).Get(ctx, cluster.GetName(), metav1.GetOptions{}))
			sveltosFor(settings{Namespace: ns}, streamOf([]*unstructured.Unstructured{cluster})).withGlobalPatches("sveltos-agent-config").patched(live).deploy()
		}
	}
	reconcile()

	run, steps := readersShell(nil), manual.Blocks(manual.Page(GinkgoTB(), "tutorial.md"), "sh")
	for _, step := range steps[:len(steps)-1] {
		Expect(run(step).wait().exits(0).Stderr).NotTo(ContainSubstring("warning"))
	}
	review, report, _ := strings.Cut(strings.TrimPrefix(blocksOf("tutorial.md", "Review it", "console")[0], "$ "), "\n")
	Expect(run(review).wait().exits(1).Stdout).To(Equal(strings.ReplaceAll(report, "/azure/", "/"+ns+"/")))
	run(steps[len(steps)-1]).wait().exits(0)
	reconcile()

	var restarted []string
	for _, agent := range deployments(ns) {
		if cluster := agent.Labels["cluster-name"]; cluster != "" {
			Expect(agent.Spec.Template.Spec.PriorityClassName).To(Equal("system-cluster-critical"), cluster)
			if agent.Generation > 1 {
				Expect(agent.Spec.Template.Labels).To(HaveKeyWithValue("azure.workload.identity/use", "true"), cluster)
				restarted = append(restarted, cluster)
			}
		}
	}
	Expect(restarted).To(And(HaveLen(8), HaveEach(HavePrefix("aks-"))))
})
