package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/testenv"
)

// repository is a user's folder of inputs, and the state of it that was last merged.
type repository struct {
	files, merged map[string]string
}

func writeFolder(files map[string]string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for name, content := range files {
		Expect(os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(content), 0o600)).To(Succeed())
	}
	return dir
}

// set edits one field of the RenderConfig.
func (r *repository) set(field string, value any) {
	GinkgoHelper()
	var edited []string
	for _, o := range parse(r.files["precast"]) {
		if o.GetKind() == "RenderConfig" {
			Expect(unstructured.SetNestedField(o.Object, value, strings.Split(field, ".")...)).To(Succeed())
		}
		edited = append(edited, string(must(yaml.Marshal(o.Object))))
	}
	r.files["precast"] = documents(edited...)
}

func (r *repository) render() outcome {
	GinkgoHelper()
	return precast("", "render", writeFolder(r.files))
}

// review is what the pull request shows.
func (r *repository) review(flags ...string) outcome {
	GinkgoHelper()
	return precast("", append([]string{"diff", writeFolder(r.merged), writeFolder(r.files)}, flags...)...)
}

// merge returns the stream to apply.
func (r *repository) merge() string {
	GinkgoHelper()
	r.merged = maps.Clone(r.files)
	return r.render().exits(0).Stdout
}

// liveFleet is the clusters of one namespace, whose agents Sveltos keeps in the same one.
type liveFleet struct{ namespace string }

// reconcile is one pass of Sveltos, which fails the spec if a cluster has two agents.
func (f liveFleet) reconcile() {
	GinkgoHelper()
	for _, cluster := range parse(f.export("sveltosclusters,clusters"))[0].Object["items"].([]any) {
		live := &unstructured.Unstructured{Object: cluster.(map[string]any)}
		bare := map[string]func(string, string) string{"SveltosCluster": sveltosCluster, "Cluster": capiCluster}[live.GetKind()]
		sveltosFor(settings{Namespace: f.namespace}, bare(f.namespace, live.GetName())).patched(live).deploy()
	}
	markAllReady(f.namespace)
}

func (f liveFleet) export(resources string) string {
	GinkgoHelper()
	args := []string{"get", resources, "--namespace", f.namespace, "--output", "yaml"}
	return start(testenv.Tool(GinkgoTB(), "kubectl"), adminKubeconfig, "", args).wait().exits(0).Stdout
}

// agents are by the name of their cluster.
func (f liveFleet) agents() map[string]appsv1.Deployment {
	agents := map[string]appsv1.Deployment{}
	for _, d := range deployments(f.namespace) {
		agents[d.Labels[sveltos.LabelClusterName]] = d
	}
	return agents
}

// sameAs matches a Deployment that was neither replaced nor restarted.
func sameAs(d appsv1.Deployment) OmegaMatcher {
	return And(HaveField("UID", d.UID), HaveField("Spec.Template", Equal(d.Spec.Template)))
}

var _ = DescribeTable("a fleet that already runs moves to precast and changes", func(mode string) {
	ns, rolloutsNamespace := newNamespace(), newNamespace()
	cleanUpRollouts()
	fleet := liveFleet{ns}
	hasIdentity := HaveField("Spec.Template.Labels", HaveKeyWithValue("azure.workload.identity/use", "true"))
	repo := &repository{files: map[string]string{
		"aks":     azureCluster(ns, "aks"),
		"capi":    capiCluster(ns, "capi"),
		"edge":    sveltosCluster(ns, "edge"),
		"retired": withOverride(azureCluster(ns, "retired"), "debug"),
		"debug":   patchConfigMap(ns, "debug", `[{"op": "add", "path": "/spec/template/metadata/labels/debug", "value": "on"}]`),
	}}
	for _, text := range repo.files {
		applyAs("kubectl", text)
	}
	fleet.reconcile()
	steady := fleet.agents()
	Expect(steady).To(HaveLen(4))

	// deliver applies the repository and lets Sveltos have its turn. After either, the steady agents must be as they were.
	deliver := func(flags ...string) report {
		GinkgoHelper()
		expectSteady := func() {
			GinkgoHelper()
			for cluster, before := range steady {
				Expect(fleet.agents()).To(HaveKeyWithValue(cluster, sameAs(before)))
			}
		}
		stream := repo.merge()
		done := applied(stream, append(flags, "--prune")...)
		expectSteady()
		fleet.reconcile()
		expectSteady()
		applied(stream, "--prune") // It hands over the fields that Sveltos has now taken.
		expectSteady()
		shim(stream, "diff", "--prune").exits(0)
		return done
	}

	By("importing it, which restarts nothing")
	repo.files["precast"] = precast(fleet.export("deployments,configmaps,sveltosclusters,clusters"), "import", "-").exits(0).Stdout
	Expect(repo.files["precast"]).To(ContainSubstring(steady["edge"].Name))
	repo.set("spec.sveltos.mode", mode)
	repo.set("spec.set", map[string]any{"name": "fleet", "namespace": ns})
	repo.files["rollouts"] = rolloutManager(rolloutsNamespace, clusterScope)
	shim(repo.render().exits(0).says("AzureIdentityMissing").Stdout, "diff").exits(1).says("aks", "argo-rollouts")
	if mode == "Overrides" { // kubectl wrote the annotation that precast now points elsewhere.
		shim(repo.merge(), "apply", "--dry-run").exits(1).says("kubectl", sveltos.AgentOverrideAnnotation)
		deliver("--force-conflicts")
	} else {
		deliver()
	}
	Expect(fleet.agents()["aks"].Labels).To(HaveKeyWithValue(sveltos.LabelProvider, "azure"))
	controller := deployment(rolloutsNamespace, "argo-rollouts")
	secretsReach(rolloutsNamespace).Should(ContainElement(wholeCluster))

	By("giving the Azure agents their identity, which restarts only those")
	repo.set("spec.sveltos.azureIdentity", "WebhookLabel")
	repo.review("--fail-on=restart").exits(1).says("2 agents restart")
	aks := steady["aks"]
	delete(steady, "aks")
	delete(steady, "retired")
	deliver()
	Expect(fleet.agents()["aks"]).To(And(HaveField("UID", aks.UID), hasIdentity))
	steady["aks"] = fleet.agents()["aks"]

	By("adding an Azure cluster")
	repo.files["new"] = azureCluster(ns, "new")
	if mode == "Deployments" {
		Expect(repo.render().exits(1).says("newClusters").Stdout).To(BeEmpty())
		repo.set("spec.sveltos.newClusters", []any{"SveltosCluster/" + ns + "/new"})
	}
	repo.review("--fail-on=restart,replace,prune,rbac").exits(0).says("1 agent is created")
	deliver()
	Expect(fleet.agents()["new"]).To(hasIdentity)
	steady["new"] = fleet.agents()["new"]

	By("switching the RolloutManager's scope")
	repo.files["rollouts"] = rolloutManager(rolloutsNamespace, namespaceScope)
	repo.review("--fail-on=rbac").exits(1).says("0 rights gained", "in all namespaces except "+rolloutsNamespace)
	deliver()
	secretsReach(rolloutsNamespace).Should(ConsistOf(rolloutsNamespace))
	Expect(deployment(rolloutsNamespace, "argo-rollouts")).To(And(
		HaveField("UID", controller.UID), HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Args", ContainElement("--namespaced"))))))

	By("removing a cluster's file, which takes nothing from a cluster that is still there")
	retired := repo.files["retired"]
	steady["retired"] = fleet.agents()["retired"]
	delete(repo.files, "retired")
	repo.review("--fail-on=prune").exits(1).says("retired")
	var kept []result
	Expect(deliver().Results).To(ContainElement(HaveField("Action", "kept"), &kept))
	Expect(kept).To(ConsistOf(HaveField("Message", ContainSubstring("retired"))))

	By("deleting the cluster, and pruning")
	deleteAll(retired)
	delete(steady, "retired")
	Expect(deliver().Results).To(ContainElement(And(HaveField("Action", "pruned"), HaveField("Object", kept[0].Object))))
	if mode == "Deployments" { // In the other mode, the agent is Sveltos' to remove.
		Expect(fleet.agents()).NotTo(HaveKey("retired"))
	} else {
		Expect(must(typed.CoreV1().ConfigMaps(ns).List(ctx, metav1.ListOptions{})).Items).NotTo(ContainElement(HaveField("Name", kept[0].Object.Name)))
	}

	By("finding nothing left to do")
	serveRolloutsCRDs()
	markAllReady(rolloutsNamespace)
	proxy := intercept(nil)
	proxy.shim(repo.merge(), "apply", "--prune", "--wait").exits(0)
	Expect(proxy.writes()).To(BeEmpty())
},
	Entry("in Deployments mode", "Deployments"),
	Entry("in Overrides mode", "Overrides"),
)
