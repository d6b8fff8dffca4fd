package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/testenv"
)

// withPrecast returns an empty folder in which precast is on PATH.
func withPrecast(t *testing.T) (command, string) {
	precast := testenv.Binary(t, "precast")
	return command{dir: t.TempDir(), env: []string{"PATH=" + filepath.Dir(precast) + string(os.PathListSeparator) + os.Getenv("PATH")}}, precast
}

// forEachInit sets a host up in folders with and without inputs.
func forEachInit(t *testing.T, host string, test func(t *testing.T, in command, precast string)) {
	const (
		cluster = "apiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata: {name: lab, namespace: onprem}\n"
		manager = "apiVersion: argoproj.io/v1alpha1\nkind: RolloutManager\nmetadata: {name: rollouts, namespace: argo-rollouts}\n"
		config  = "apiVersion: precast.dev/v1alpha1\nkind: RenderConfig\nmetadata: {name: mine}\nspec:\n  sveltos: {version: v1.12.0}\n"
	)
	for name, files := range map[string]map[string]string{
		"empty folder":      nil,
		"inputs":            {"on prem/lab: 1.yaml": cluster, "rollouts.yaml": manager},
		"own config":        {"all.yaml": config + "---\n" + cluster},
		"own config sealed": {"precast.yaml": config + "  set: {name: mine, namespace: ops}\n", "lab.yaml": cluster},
	} {
		t.Run(name, func(t *testing.T) {
			in, precast := withPrecast(t)
			for path, content := range files {
				writeFile(t, filepath.Join(in.dir, path), []byte(content))
			}
			in.run(t, precast, "init", host)
			in.run(t, precast, "init", "ci")
			test(t, in, precast)
		})
	}
}

func TestKustomizeBuildsWhatInitWrites(t *testing.T) {
	t.Parallel()
	kustomize := testenv.Tool(t, "kustomize")
	forEachInit(t, "kustomize", func(t *testing.T, in command, precast string) {
		want := parseManifests(t, in.run(t, precast, "render", "."))
		got := parseManifests(t, in.run(t, kustomize, "build", "--enable-alpha-plugins", "--enable-exec"))
		requireSame(t, want, "kustomize", got)
		if _, err := in.try(kustomize, "build", "--enable-alpha-plugins"); err == nil || !strings.Contains(err.Error(), "no resource matches") {
			t.Errorf("the guard did not stop a build that skipped precast: %v", err)
		}
	})
}

func TestKptRendersWhatInitWrites(t *testing.T) {
	t.Parallel()
	kpt := testenv.Tool(t, "kpt")
	forEachInit(t, "kpt", func(t *testing.T, in command, precast string) {
		want := parseManifests(t, in.run(t, precast, "render", "."))
		for range 2 {
			in.run(t, kpt, "fn", "render", "--allow-exec")
		}
		var got manifests
		for name, content := range checkoutFiles(t, in.dir) {
			if strings.HasSuffix(name, ".yaml") && !strings.HasPrefix(name, ".") {
				got = append(got, parseManifests(t, content)...)
			}
		}
		if generated := filepath.Join(in.dir, "generated"); !strings.HasSuffix(t.Name(), "/empty_folder") {
			for _, content := range checkoutFiles(t, generated) {
				got = append(got, parseManifests(t, content)...)
			}
		}
		requireSame(t, want, "kpt", got.applied())
	})
}

func TestArgoCDGeneratesWhatInitWrites(t *testing.T) {
	t.Parallel()
	forEachInit(t, "argocd", func(t *testing.T, in command, precast string) {
		_, err := os.Stat(filepath.Join(in.dir, "precast.yaml"))
		check(t, err)
		in.env = append(in.env, "PARAM_STRICT=true")
		want := withProtectedClusters(t, parseManifests(t, in.run(t, precast, "render", ".")))
		requireSame(t, want, "argocd generate", parseManifests(t, in.run(t, precast, "argocd", "generate")))
	})
}

func TestWorkflowStepsRun(t *testing.T) {
	t.Parallel()
	in, precast := withPrecast(t)
	git, bash, summary := testenv.Tool(t, "git"), testenv.Tool(t, "bash"), filepath.Join(t.TempDir(), "summary")
	in.run(t, precast, "init", "ci")
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	check(t, yaml.Unmarshal(checkoutFiles(t, in.dir)[".github/workflows/precast.yaml"], &workflow))
	in.env = append(in.env, "GITHUB_STEP_SUMMARY="+summary, "GIT_CONFIG_GLOBAL="+os.DevNull, "INPUTS="+workflow.Env["INPUTS"], "CASES="+workflow.Env["CASES"])
	scripts := map[string]string{}
	for _, step := range workflow.Jobs["review"].Steps {
		if scripts[step.Name] = step.Run; strings.Contains(step.Run, "${{") {
			t.Errorf("the step %s has an expression in its script", step.Name)
		}
	}
	expect := func(step string, passes bool, text string) {
		t.Helper()
		writeFile(t, summary, nil)
		out, err := in.try(bash, "-e", "-c", scripts[step])
		written, _ := os.ReadFile(summary)
		if scripts[step] == "" || (err == nil) != passes || !strings.Contains(string(out)+string(written), text) {
			t.Errorf("%s: got %v, output %q and summary %q; want %q", step, err, out, written, text)
		}
	}
	commit := func() {
		in.run(t, git, "add", ".")
		in.run(t, git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "change")
	}
	in.run(t, git, "init")
	commit()
	expect("Render", true, "")
	expect("Test", true, "::warning::No golden case")
	expect("Diff", false, "could not compare") // There is no base.

	const manager = "{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: r, namespace: argo-rollouts}}"
	writeFile(t, filepath.Join(in.dir, "fleet/rollouts.yaml"), []byte(manager))
	writeFile(t, filepath.Join(in.dir, workflow.Env["CASES"], "first/input/rollouts.yaml"), []byte(manager))
	commit()
	expect("Diff", true, "argo-rollouts")
	expect("Test", false, "")
	in.run(t, precast, "test", workflow.Env["CASES"], "--update")
	expect("Test", true, "")
}
