package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/testenv"
)

func TestFluxWorkflowPublishesTheRender(t *testing.T) {
	t.Parallel()
	in, precast := withPrecast(t)
	git, bash, origin := testenv.Tool(t, "git"), testenv.Tool(t, "bash"), t.TempDir()
	in.env = append(in.env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	in.run(t, git, "init", "--bare", "--initial-branch=main", origin)
	in.run(t, git, "init", "--initial-branch=main")
	in.run(t, precast, "init", "flux", "apps/my fleet")
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	check(t, yaml.Unmarshal(checkoutFiles(t, in.dir)[".github/workflows/precast-render.yaml"], &workflow))
	steps, inputs := workflow.Jobs["render"].Steps, workflow.Env["INPUTS"]

	// publish pushes a change, runs the last step in a fresh shallow clone, and returns the rendered branch's number of commits.
	publish := func(file, content string) (string, error) {
		writeFile(t, filepath.Join(in.dir, inputs, file), []byte(content))
		in.run(t, git, "add", ".")
		in.run(t, git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "change")
		in.run(t, git, "push", origin, "main")
		runner := command{t.TempDir(), append([]string{"RUNNER_TEMP=" + t.TempDir(), "INPUTS=" + inputs, "BRANCH=" + workflow.Env["BRANCH"]}, in.env...)}
		runner.run(t, git, "clone", "--depth=1", "file://"+origin, ".")
		_, err := runner.try(bash, "-e", "-c", steps[len(steps)-1].Run)
		return strings.TrimSpace(string(in.run(t, git, "-C", origin, "rev-list", "--count", "rendered"))), err
	}
	const manager = "{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: r, namespace: argo-rollouts}}"
	for _, change := range []struct {
		file, content, commits string
		fails                  bool
	}{
		{"rollouts.yaml", manager, "1", false},
		{"notes.md", "No input.", "1", false},
		{"rollouts.yaml", "kind: \"RolloutManager", "1", true},
		{"rollouts.yaml", "", "2", false},
	} {
		if commits, err := publish(change.file, change.content); commits != change.commits || (err != nil) != change.fails {
			t.Fatalf("%+v: got %s commits and %v", change, commits, err)
		}
	}

	// Flux's path holds the render, and nothing of what left it.
	branch := t.TempDir()
	in.run(t, git, "clone", "--branch=rendered", origin, branch)
	sync := parseManifests(t, checkoutFiles(t, in.dir)[inputs+"/.precast/flux/sync.yaml"])
	var got manifests
	for _, content := range checkoutFiles(t, filepath.Join(branch, sync[1].Object["spec"].(map[string]any)["path"].(string))) {
		got = append(got, parseManifests(t, content)...)
	}
	requireSame(t, parseManifests(t, in.run(t, precast, "render", inputs)), "the rendered branch", got)
	if len(got) != 1 || got[0].GetAnnotations()["kustomize.toolkit.fluxcd.io/prune"] != "disabled" {
		t.Errorf("want one cluster that Flux will not prune, got %v", got)
	}
}
