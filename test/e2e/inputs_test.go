package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/schemas"
)

// sveltosVersion is the release that specs have installed, unless they name another.
const sveltosVersion = "v1.12.0"

// settings is a RenderConfig. Only Namespace is required.
type settings struct {
	Namespace      string // of Sveltos, and of the set
	Set            string // without one, the stream is not sealed
	Shard          string
	Version        string
	Mode           string
	AzureIdentity  string
	PatchConfigMap string // of sveltos-agent
	Drift          bool
	ServiceMonitor bool
}

func (s settings) String() string {
	text := fmt.Sprintf(`apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: settings}
spec:
  shard: %q
  rollouts: {serviceMonitor: %t}
  sveltos:
    namespace: %s
    version: %s
    mode: %s
    azureIdentity: %s
    agent: {patchConfigMap: %q}
    driftDetection: {enabled: %t}
`, s.Shard, s.ServiceMonitor, s.Namespace, cmp.Or(s.Version, sveltosVersion), cmp.Or(s.Mode, "Deployments"),
		cmp.Or(s.AzureIdentity, "None"), s.PatchConfigMap, s.Drift)
	if s.Set != "" {
		text += fmt.Sprintf("  set: {name: %s, namespace: %s}\n", s.Set, s.Namespace)
	}
	return text
}

// render returns the stream for these settings and inputs.
func (s settings) render(inputs ...string) string {
	GinkgoHelper()
	return render(documents(s.String(), documents(inputs...)))
}

// renderGenerated is render without the inputs, as when another tool applies those.
func (s settings) renderGenerated(inputs ...string) string {
	GinkgoHelper()
	return render(documents(s.String(), documents(inputs...)), "--generated-only")
}

func render(input string, flags ...string) string {
	GinkgoHelper()
	return precast(input, append([]string{"render", "-"}, flags...)...).exits(0).Stdout
}

// documents joins YAML documents into a stream.
func documents(texts ...string) string {
	return strings.Join(texts, "\n---\n")
}

func sveltosCluster(namespace, name string) string {
	return fmt.Sprintf(`apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: %s, namespace: %s}
`, name, namespace)
}

// azureCluster is a SveltosCluster whose agents get the provider label.
func azureCluster(namespace, name string) string {
	return sveltosCluster(namespace, name) + `spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks.example.com
    azure: {tenantID: tenant, clientID: client}
`
}

// sveltosClusters returns the clusters c0, c1 and so on.
func sveltosClusters(namespace string, count int) []string {
	clusters := make([]string, count)
	for i := range clusters {
		clusters[i] = sveltosCluster(namespace, fmt.Sprint("c", i))
	}
	return clusters
}

func capiCluster(namespace, name string) string {
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %s, namespace: %s}
`, name, namespace)
}

// withOverride points a cluster at patches of its own.
func withOverride(cluster, reference string) string {
	return strings.Replace(cluster, "metadata: {", fmt.Sprintf("metadata: {annotations: {%s: %s}, ", sveltos.AgentOverrideAnnotation, reference), 1)
}

// patchConfigMap holds one patch for every agent Deployment.
func patchConfigMap(namespace, name, patch string) string {
	GinkgoHelper()
	entry := must(yaml.Marshal(map[string]any{"patch": patch, "target": map[string]string{"kind": "Deployment"}}))
	return fmt.Sprintf(`apiVersion: v1
kind: ConfigMap
metadata: {name: %s, namespace: %s}
data: {patch: %q}
`, name, namespace, entry)
}

// rolloutManager is marked local-config, so it stays out of the stream. The spec is YAML on one line.
func rolloutManager(namespace, spec string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: %s
metadata:
  name: rollouts
  namespace: %s
  annotations: {config.kubernetes.io/local-config: "true"}
spec: %s
`, schemas.KindRolloutManager, namespace, spec)
}

// tempFile returns the path of a file that lasts as long as the spec.
func tempFile(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}
