package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"precast.dev/precast/internal/domain/sveltos"
)

const laterRelease = `apiVersion: precast.dev/v1alpha1
kind: SveltosRelease
metadata: {name: v1.18.0}
spec:
  agent:
    templates:
    - placement: Management
      deployment:
        apiVersion: apps/v1
        kind: Deployment
        spec:
          template:
            spec:
              containers:
              - {name: manager, image: docker.io/projectsveltos/sveltos-agent, args: [--cluster-name=, --watch-namespaces=, --version=]}
`

var _ = Describe("run --config", func() {
	It("builds agents from a SveltosRelease and a live cluster's watched namespaces", func() {
		ns := newNamespace()
		cluster := fmt.Sprintf("{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: a, namespace: %s, annotations: {%s: 'x, y'}}}",
			ns, sveltos.WatchNamespacesAnnotation)
		applyAs("other", cluster)
		config := settings{Namespace: ns, Set: "fleet", Version: "v1.18.0"}
		shim("", "run", "--once", "--config", writeFolder(map[string]string{"precast": config.String(), "release": laterRelease})).exits(0)
		Expect(deployments(ns)).To(ContainElement(HaveField("Spec.Template.Spec.Containers",
			ConsistOf(HaveField("Args", Equal([]string{"--cluster-name=a", "--watch-namespaces=x,y", "--version=v1.18.0"}))))))
	})

	It("points a drift agent at its override if a profile in the config asks for one", func() {
		ns := newNamespace()
		applyAs("other", azureCluster(ns, "with"), azureCluster(ns, "without"))
		profile := fmt.Sprintf(`{apiVersion: config.projectsveltos.io/v1beta1, kind: Profile, metadata: {name: p, namespace: %s},
  spec: {syncMode: ContinuousWithDriftDetection, clusterRefs: [{kind: SveltosCluster, name: with}]}}`, ns)
		config := settings{Namespace: ns, Set: "fleet", Mode: "Overrides", AzureIdentity: "WebhookLabel"}
		shim("", "run", "--once", "--config", writeFolder(map[string]string{"precast": config.String(), "profile": profile})).exits(0)
		Expect(clusterAnnotations(ns, "with")).To(HaveKey(sveltos.DriftOverrideAnnotation))
		Expect(clusterAnnotations(ns, "without")).To(SatisfyAll(HaveKey(sveltos.AgentOverrideAnnotation), Not(HaveKey(sveltos.DriftOverrideAnnotation))))
	})
})
