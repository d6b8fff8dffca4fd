//go:build node

package node

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"precast.dev/precast/internal/testenv"
)

const exampleOverlay = `
resources: [example]
images:
- {name: registry.example.com/precast-shim, newName: %s, newTag: %s}
`

// The shim never connects to a managed cluster, so nothing serves the endpoint.
const azureCluster = `
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: aks, namespace: azure}
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks.invalid:443
    azure: {tenantID: tenant, clientID: client}
`

// The example takes every cluster, so this test runs alone and stops the controller when it ends.
func TestControllerRunsAsTheExampleInstallsIt(t *testing.T) {
	const home = "precast-system"
	r := newRig(t, home, "projectsveltos", "azure")

	overlay := t.TempDir()
	name, tag, _ := strings.Cut(shimImage, ":")
	r.check(os.CopyFS(filepath.Join(overlay, "example"), os.DirFS(r.path("examples/shim"))))
	r.check(os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), fmt.Appendf(nil, exampleOverlay, name, tag), 0o600))
	r.apply(r.succeed("", testenv.Tool(t, "kustomize"), "build", overlay))
	t.Cleanup(func() {
		r.describeIfFailed(home)
		r.kubectl("", "delete", "deployment", "precast-shim", "--namespace", home, "--cascade=foreground")
	})

	pod := r.readyPod(home, "app.kubernetes.io/name=precast-shim")
	r.Expect(pod.Spec.ServiceAccountName).To(Equal("precast-shim"))
	log := func() string { return r.kubectl("", "logs", pod.Name, "--namespace", home) }
	r.Eventually(log).Should(ContainSubstring("in step"))
	r.Expect(r.kubectl("", "get", "lease", "precast-shim", "--namespace", home, "-o", "jsonpath={.spec.holderIdentity}")).To(HavePrefix(pod.Name))

	t.Log("a new cluster gets its override")
	r.apply(azureCluster)
	reference := func() string { return r.override("azure", "aks") }
	r.Eventually(reference).Should(HavePrefix("projectsveltos/"))
	override := strings.TrimPrefix(reference(), "projectsveltos/")
	r.Expect(r.kubectl("", "get", "configmap", override, "--namespace", "projectsveltos", "-o", "yaml")).To(ContainSubstring("azure.workload.identity"))

	t.Log("the override is pruned with its cluster")
	r.kubectl(azureCluster, "delete", "-f", "-")
	r.Eventually(func() string {
		return r.kubectl("", "get", "configmaps", "--namespace", "projectsveltos", "-o", "name")
	}).ShouldNot(ContainSubstring(override))
	r.Expect(log()).NotTo(ContainSubstring("forbidden"))
}
