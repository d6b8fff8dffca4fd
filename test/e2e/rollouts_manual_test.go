package e2e

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

func rolloutsCRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	return testenv.CRD(schemas.RolloutsGroup, kind, "v1alpha1")
}

// serveRolloutsCRDs installs what a Rollouts controller needs to count as ready, until the spec ends.
func serveRolloutsCRDs() {
	GinkgoHelper()
	for _, kind := range rollouts.Kinds(false) {
		serveCRD(rolloutsCRD(kind))
	}
}

var _ = Describe("Argo Rollouts' CRDs", func() {
	var ns string
	BeforeEach(func() {
		ns = unusedNamespace()
		cleanUpRollouts()
	})

	It("come first in the manual's install, and outlast their input", func() {
		crds := apiextensions.NewForConfigOrDie(admin).ApiextensionsV1().CustomResourceDefinitions()
		var definitions []string
		for _, kind := range rollouts.Kinds(false) {
			definitions = append(definitions, string(must(yaml.Marshal(rolloutsCRD(kind)))))
			DeferCleanup(func() {
				Expect(crds.Delete(ctx, rollouts.CRD(kind).Name, metav1.DeleteOptions{})).To(Succeed())
				Eventually(func() bool { return exists(crds.Get(ctx, rollouts.CRD(kind).Name, metav1.GetOptions{})) }).Should(BeFalse())
			})
		}
		manager := strings.ReplaceAll(blocksOf("rollouts.md", "Install", "yaml")[0], "argo-rollouts", ns)
		config := settings{Namespace: ns, Set: "rollouts"}
		template := fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: errors, namespace: %s}}", ns)
		run := readersShell(map[string]string{"manager": manager, "crds": documents(definitions...), "precast": config.String(), "analysis": template})
		fetch, install, _ := strings.Cut(blocksOf("rollouts.md", "Install", "sh")[0], "\n")

		standInForKubelet(ns)
		Expect(run(install).wait().exits(0).String()).NotTo(ContainSubstring("cannot work"))
		_, version, _ := strings.Cut(deployment(ns, rolloutsName).Spec.Template.Spec.Containers[0].Image, ":")
		Expect(fetch).To(Equal(rollouts.CRDCommand(version) + " > rollouts/crds.yaml"))

		applied(config.render(manager), "--prune", "--wait")
		for _, kind := range rollouts.Kinds(false) {
			Expect(must(crds.Get(ctx, rollouts.CRD(kind).Name, metav1.GetOptions{})).Annotations).To(HaveKeyWithValue("helm.sh/resource-policy", "keep"))
		}
	})

	DescribeTable("must all be served before the controller is ready", func(spec string, needed []string) {
		stream := render(documents(namespaceInput(ns), rolloutManager(ns, spec)))
		applied(stream)
		markAllReady(ns)
		for _, kind := range needed[1:] {
			serveCRD(rolloutsCRD(kind))
		}
		status := shim(stream, "status", "--output=json").exits(1).report().of("Deployment", rolloutsName)
		Expect(status.Action).To(Equal("not-ready"))
		Expect(status.Message).To(ContainSubstring("installed: %s; add the output of %s", rollouts.CRD(needed[0]).Name, rollouts.CRDCommand("v1.8.3")))
		shim(stream, "apply", "--wait", "--timeout=1ms").exits(1).says(rollouts.CRD(needed[0]).Name)

		serveCRD(rolloutsCRD(needed[0]))
		shim(stream, "status", "--wait").exits(0)
	},
		Entry("in cluster scope", "{version: v1.8.3}", []string{"ClusterAnalysisTemplate", "Rollout", "Experiment", "AnalysisRun", "AnalysisTemplate"}),
		Entry("in namespace scope", "{version: v1.8.3, namespaceScoped: true}", []string{"Rollout", "Experiment", "AnalysisRun", "AnalysisTemplate"}),
	)
})

var _ = It("the manual's steps for leaving the Rollouts operator work beside a patched Sveltos fleet", Label("handover"), func() {
	ns, fleet, operator := newNamespace(), newNamespace(), newNamespace()
	cleanUpRollouts()
	serveRolloutsCRDs()
	const spec = "{ha: {enabled: true}, additionalMetadata: {labels: {team: shop}}}"
	installed := operatorInstalls(ns, spec, withDefaultStrategy)
	applyAs("kubectl", rolloutManager(ns, spec), sveltosCluster(fleet, "prod"),
		patchConfigMap(fleet, "sveltos-agent-config", `[{"op": "add", "path": "/spec/template/metadata/labels/debug", "value": "on"}]`),
		fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: argo-rollouts-manager-controller-manager, namespace: %s},
  spec: {selector: {matchLabels: {app: operator}}, template: {metadata: {labels: {app: operator}},
    spec: {containers: [{name: manager, image: "argo-rollouts-manager:v0.0.9"}]}}}}`, operator))
	agent, before := sveltosFor(settings{Namespace: fleet}, sveltosCluster(fleet, "prod")).deploy(), deployment(ns, rolloutsName)
	standInForKubelet(ns)

	steps := blocksOf("migrating-rollouts.md", "The safe order", "sh")
	run := readersShell(map[string]string{"manager": rolloutManager(ns, spec)})
	for _, step := range steps[:len(steps)-1] {
		out := run(strings.ReplaceAll(step, "argo-rollouts-manager-system", operator)).wait().exits(0)
		if strings.Contains(step, "precast import") {
			out.says("OwnedLiveObject", "stop the operator, run precast-shim adopt and then apply, run kubectl delete rolloutmanager")
		}
	}
	deletion, managerClient := run(steps[len(steps)-1]), untyped.Resource(rolloutManagerResource).Namespace(ns)
	// No garbage collector runs here, to take off the finalizer.
	Eventually(func() []string { return must(managerClient.Get(ctx, "rollouts", metav1.GetOptions{})).GetFinalizers() }).Should(ConsistOf("orphan"))
	must(managerClient.Patch(ctx, "rollouts", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}))
	deletion.wait().exits(0)

	for _, o := range liveObjects(installed) {
		Expect(slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.Kind == managerOwner.Kind })).To(BeFalse(), o.GetKind())
	}
	Expect(deployment(ns, rolloutsName)).To(And(HaveField("UID", before.UID), HaveField("Spec.Strategy.RollingUpdate.MaxUnavailable.IntVal", int32(1))))
	Expect(must(typed.CoreV1().Secrets(ns).Get(ctx, notificationSecret, metav1.GetOptions{})).Data).To(HaveKey("slack-token"))
	Expect(deployments(fleet)).To(ConsistOf(HaveField("ResourceVersion", agent.ResourceVersion)))
})

// withDefaultStrategy leaves it to the server how a Deployment rolls, as the operator does.
func withDefaultStrategy(o *unstructured.Unstructured) {
	unstructured.RemoveNestedField(o.Object, "spec", "strategy", "rollingUpdate")
}
