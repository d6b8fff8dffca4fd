package test

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

// withPostRenderer installs the plugin that init wrote into a Helm of the test's own, and returns Helm's path.
func withPostRenderer(t *testing.T, in *command) string {
	helm, home := testenv.Tool(t, "helm"), t.TempDir()
	in.env = append(in.env, "HELM_DATA_HOME="+home, "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home,
		"HELM_PLUGINS="+filepath.Join(home, "plugins"), "KUBECONFIG="+os.DevNull)
	in.run(t, helm, "plugin", "install", ".precast/helm")
	return helm
}

func TestHelmTemplatesWhatInitWrites(t *testing.T) {
	t.Parallel()
	forEachInit(t, "helm", func(t *testing.T, in command, precast string) {
		helm := withPostRenderer(t, &in)
		got := parseManifests(t, in.run(t, helm, "template", ".", "--post-renderer", "precast"))
		requireSame(t, withProtectedClusters(t, parseManifests(t, in.run(t, precast, "render", "."))), "Helm", got)
	})
}

// fleetChart has a cluster for each name in its values, and an Argo Rollouts install.
func fleetChart(t *testing.T) (in command, helm string) {
	in, precast := withPrecast(t)
	for path, content := range map[string]string{
		"Chart.yaml":  "{apiVersion: v2, name: fleet, version: 1.0.0}",
		"values.yaml": "{clusters: [a, b], version: v1.12.0, mode: Deployments}",
		"templates/config.yaml": `
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: fleet}
spec:
  sveltos: {namespace: default, azureIdentity: WebhookLabel, mode: {{ .Values.mode }}, version: {{ .Values.version }} }`,
		"templates/clusters.yaml": `
{{- range .Values.clusters }}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: {{ . }}, namespace: default}
spec:
  workloadIdentity: {provider: Azure, endpoint: "https://example.com", azure: {tenantID: t, clientID: c}}
{{- end }}`,
		"templates/rollouts.yaml": `
apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata: {name: rollouts, namespace: default, annotations: {config.kubernetes.io/local-config: "true"}}`,
	} {
		writeFile(t, filepath.Join(in.dir, path), []byte(content))
	}
	in.run(t, precast, "init", "helm")
	helm = withPostRenderer(t, &in)
	return in, helm
}

func TestHelmUserSeesFindings(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("findings reach Helm's stderr only on Linux")
	}
	in, helm := fleetChart(t)
	const refusal, warning = "fleet/templates/config.yaml: error UntestedSveltosVersion", "fleet/templates/config.yaml: warning ImageDigestUnknown"
	for name, c := range map[string]struct{ script, want string }{
		"an error, in a pipe":  {`template --set version=v9.0.0 2>&1 >out | cat`, refusal},
		"an error, in a file":  {`! template --set version=v9.0.0 2>err && cat err`, refusal},
		"a warning, in a pipe": {`template --set version=v1.14.0 2>&1 >out | cat; grep -q sveltos-agent out`, warning},
		"a warning, in a log":  {`template --set version=v1.14.0 --post-renderer-args=--log=log >out 2>err && cat log`, warning},
		"a misspelt flag":      {`template --post-renderer-args=--strikt 2>&1 >out | cat`, "unknown flag: --strikt"},
		"a flag's bad value":   {`template --post-renderer-args=--shard=3/2 2>&1 >out | cat`, "is not I/N"},
	} {
		t.Run(name, func(t *testing.T) {
			out := in.run(t, "sh", "-c", `template() { "$0" template . --post-renderer precast "$@"; }; `+c.script, helm)
			if !strings.Contains(string(out), c.want) {
				t.Errorf("got %q, want %q in it", out, c.want)
			}
		})
	}
}

func TestHelmDeletesNoAgentSecretOrCluster(t *testing.T) {
	t.Parallel()
	in, helm := fleetChart(t)
	kubectl := testenv.Tool(t, "kubectl")
	in.env = append(in.env, "KUBECONFIG="+testenv.Kubeconfig(t, testenv.APIServer(t)), "KUBECACHEDIR="+t.TempDir())
	live := func() map[string]string {
		uids := map[string]string{}
		for _, selection := range [][]string{{"sveltosclusters,deployments"}, {"secrets", "--selector", "owner!=helm"}} {
			const line = `jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.uid}{"\n"}{end}`
			for text := range strings.Lines(string(in.run(t, kubectl, append([]string{"get", "-o", line}, selection...)...))) {
				name, uid, _ := strings.Cut(text, " ")
				uids[name] = uid
			}
		}
		return uids
	}
	upgrade := []string{"upgrade", "--install", "fleet", ".", "--post-renderer", "precast"}
	in.run(t, helm, upgrade...)
	want := live()
	if len(want) != 6 {
		t.Fatalf("want two clusters, their agents, and Rollouts with its Secret; got %v", slices.Sorted(maps.Keys(want)))
	}
	expectKept := func(after string) {
		t.Helper()
		if got := live(); !maps.Equal(got, want) {
			t.Fatalf("after %s: got %v, want %v", after, got, want)
		}
	}

	if _, err := in.try(helm, "upgrade", "fleet", "."); err == nil || !strings.Contains(err.Error(), "RenderConfig") {
		t.Errorf("an upgrade without the post-renderer gave %v", err)
	}
	expectKept("an upgrade without the post-renderer")
	in.run(t, helm, append(upgrade, "--set", "clusters={a}")...)
	expectKept("removing a cluster")
	in.run(t, helm, append(upgrade, "--set", "clusters={a,b}")...)
	expectKept("adding it again")

	in.run(t, helm, append(upgrade, "--set", "clusters={a,b},mode=Overrides")...)
	expectKept("switching to Overrides")
	override := in.run(t, kubectl, "get", "sveltoscluster", "a", "-o", `jsonpath={.metadata.annotations.sveltosagent\.projectsveltos\.io/config-override-ref}`)
	in.run(t, helm, "uninstall", "fleet")
	in.run(t, kubectl, "get", "configmap", strings.TrimPrefix(string(override), "default/"))
	delete(want, "Deployment/argo-rollouts")
	expectKept("uninstalling")
}
