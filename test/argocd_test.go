package test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/manual"
)

func TestArgoCDRefusesWhatOneApplicationCannotHold(t *testing.T) {
	t.Parallel()
	in, precast := withPrecast(t)
	var clusters strings.Builder
	for i := range 1501 {
		fmt.Fprintf(&clusters, "---\napiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata: {name: c%d, namespace: fleet}\n", i)
	}
	writeFile(t, filepath.Join(in.dir, "clusters.yaml"), []byte(clusters.String()))
	const config = "apiVersion: precast.dev/v1alpha1\nkind: RenderConfig\nmetadata: {name: fleet}\nspec:\n  sveltos: {version: v1.12.0}\n"
	writeFile(t, filepath.Join(in.dir, "precast.yaml"), []byte(config))

	_, err := in.try(precast, "argocd", "generate")
	for _, want := range []string{"error ApplicationTooLarge", "3002 objects", "shard from 0/2 to 1/2"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// Other hosts have no such limit, and both fixes work.
	in.run(t, precast, "render", "--strict", ".")
	command{in.dir, []string{"PARAM_SHARD=1/2"}}.run(t, precast, "argocd", "generate")
	writeFile(t, filepath.Join(in.dir, "precast.yaml"), []byte(config+"  ignore: [ApplicationTooLarge]\n"))
	in.run(t, precast, "argocd", "generate")
}

func TestChartValuesHoldTheSamePlugin(t *testing.T) {
	var plugin struct{ Spec any }
	var values struct {
		Configs struct {
			CMP struct{ Plugins map[string]any }
		}
	}
	files := checkoutFiles(t, filepath.Join(testenv.Root(t), "examples", "argocd"))
	check(t, yaml.Unmarshal(files["plugin.yaml"], &plugin))
	check(t, yaml.Unmarshal(files["chart-values.yaml"], &values))
	if got := values.Configs.CMP.Plugins["precast"]; got == nil || !reflect.DeepEqual(got, plugin.Spec) {
		t.Errorf("chart-values.yaml has %v, and plugin.yaml %v", got, plugin.Spec)
	}
}

// The manual's command for leaving Deployments mode, against the server's field ownership.
// kubectl applies under the field managers of Argo CD and of Sveltos.
func TestSwitchingModesUnderArgoCDDropsOldPatches(t *testing.T) {
	t.Parallel()
	in, precast := withPrecast(t)
	kubectl := testenv.Tool(t, "kubectl")
	in.env = []string{manual.Path(kubectl), "KUBECONFIG=" + testenv.Kubeconfig(t, testenv.APIServer(t)), "KUBECACHEDIR=" + t.TempDir()}
	release := manual.Blocks(manual.Section(manual.Page(t, "argocd.md"), "Switching modes"), "sh")[0]

	applyAs := func(manager, azureIdentity string) {
		writeFile(t, filepath.Join(in.dir, "fleet.yaml"), []byte(`
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: fleet}
spec: {sveltos: {version: v1.12.0, azureIdentity: `+azureIdentity+`}}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: aks, namespace: fleet}
spec: {workloadIdentity: {provider: Azure, endpoint: "https://example.com", azure: {tenantID: t, clientID: c}}}`))
		writeFile(t, filepath.Join(in.dir, "agent.yaml"), in.run(t, precast, "render", "--generated-only", "fleet.yaml"))
		in.run(t, kubectl, "apply", "--server-side", "--force-conflicts", "--field-manager", manager, "-f", "agent.yaml")
	}
	agent := func(field string) string {
		return string(in.run(t, kubectl, "get", "deployments", "-n", "projectsveltos", "-o", "jsonpath={.items[0]"+field+"}"))
	}
	isPatched := func() bool { return strings.Contains(agent(".spec.template"), "AZURE_FEDERATED_TOKEN_FILE") }

	in.run(t, kubectl, "create", "namespace", "projectsveltos")
	applyAs("argocd-controller", "ProjectedToken")
	uid := agent(".metadata.uid")
	if _, err := in.try("sh", "-ec", release); err == nil || !isPatched() {
		t.Fatalf("before Sveltos has applied the agent, the server must refuse the release; got %v", err)
	}

	applyAs("application/apply-patch", "ProjectedToken") // Sveltos, with an override that has the same patch.
	applyAs("application/apply-patch", "None")
	if !isPatched() {
		t.Fatal("the patch went although Argo CD still owns its fields, so the manual's step is needless")
	}

	applyAs("application/apply-patch", "ProjectedToken")
	template := agent(".spec.template")
	in.run(t, "sh", "-ec", release)
	if agent(".spec.template") != template || agent(".metadata.uid") != uid {
		t.Error("the release restarted or replaced the agent")
	}
	applyAs("application/apply-patch", "None")
	if isPatched() {
		t.Error("the patch outlived its override")
	}
}
