package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

const localImage = "localhost/precast:" + testVersion

// wrapperScript gives podman a store of its own. The limits are for sandboxes, which refuse its higher ones.
const wrapperScript = `#!/bin/sh
if [ "$1" = run ]; then shift; set -- run --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 "$@"; fi
exec '%s' --root '%[2]s/root' --runroot '%[2]s/run' --runtime runc --storage-driver vfs "$@"
`

// cannotRun is a reason to skip that .ci/run accepts.
const cannotRun = "containers cannot run here; install podman and runc: %v\n%s"

// loadImage puts podman on PATH, also as the docker that kustomize calls, with the image of precast in its store.
func loadImage(t *testing.T) {
	podman, err := exec.LookPath("podman")
	if err != nil {
		t.Skipf(cannotRun, err, "")
	}
	dir := must(os.MkdirTemp("", "podman")) //nolint:usetesting // podman refuses a path as long as a test's.
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, name := range []string{"podman", "docker"} {
		check(t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, wrapperScript, podman, dir), 0o755))
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))

	// This asks nothing of the image, so that a fault in it cannot pass for a missing tool.
	bare := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bare, "stamped"), must(compile("./testdata/stamped", testVersion, host)).binary, 0o755))
	if out, err := exec.Command("podman", "run", "--rm", "--network", "none", "--rootfs", bare, "/stamped").CombinedOutput(); err != nil {
		t.Skipf(cannotRun, err, out)
	}

	r := ofHost(t)
	check(t, r.writeImage(precast, host))
	run(t, "", "podman", "load", "--input", filepath.Join(r.out, "precast_v1.2.3_oci.tar"))
	t.Cleanup(func() { run(t, "", "podman", "rmi", "--all", "--force") })
}

// copyExample returns a copy of an example in which one text of one file is replaced.
func copyExample(t *testing.T, example, name, old, replacement string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(t), "examples", example))))
	text := string(must(os.ReadFile(filepath.Join(dir, name))))
	if !strings.Contains(text, old) {
		t.Fatalf("%s has no %q", name, old)
	}
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(text, old, replacement, 1)), 0o644))
	return dir
}

func requireEqual(t *testing.T, inContainer, onHost string) {
	t.Helper()
	if inContainer != onHost || !strings.Contains(onHost, "precast.dev/source") {
		t.Errorf("the container gives\n%s\nand the program\n%s", inContainer, onHost)
	}
}

func TestContainer(t *testing.T) {
	loadImage(t)
	binary := testenv.Binary(t, precast)

	t.Run("is a kustomize function", func(t *testing.T) {
		kustomize := testenv.Tool(t, "kustomize")
		as := func(function string) string {
			return copyExample(t, "kustomize", "precast.yaml", "exec:\n        path: precast", function)
		}
		requireEqual(t,
			run(t, as("container: {image: '"+localImage+"'}"), kustomize, "build", "--enable-alpha-plugins"),
			run(t, as("exec: {path: '"+binary+"'}"), kustomize, "build", "--enable-alpha-plugins", "--enable-exec"))
	})

	t.Run("is the Argo CD sidecar", func(t *testing.T) {
		app := filepath.Join(testenv.Root(t), "examples", "argocd", "app")
		sidecar := []string{"podman", "run", "--rm", "--network", "none", "--user", "999", "--read-only", "--cap-drop", "ALL"}
		requireEqual(t,
			run(t, "", append(sidecar, "--volume", app+":/app:ro", "--workdir", "/app", "--entrypoint", "precast", localImage, "argocd", "generate")...),
			run(t, app, binary, "argocd", "generate"))
	})
}

func TestKptContainer(t *testing.T) {
	kpt := testenv.Tool(t, "kpt")
	loadImage(t)
	t.Setenv("KRM_FN_RUNTIME", "podman")
	t.Setenv("KPT_FN_RUNTIME", "podman") // as older releases call it
	renderAs := func(function string, flags ...string) string {
		dir := copyExample(t, "kpt", "Kptfile.example", "exec: precast", function)
		check(t, os.Rename(filepath.Join(dir, "Kptfile.example"), filepath.Join(dir, "Kptfile")))
		run(t, dir, append([]string{kpt, "fn", "render"}, flags...)...)
		return run(t, dir, "sh", "-c", "cat generated/*/* clusters.yaml")
	}
	requireEqual(t, renderAs("image: "+localImage, "--image-pull-policy", "never"), renderAs("exec: "+testenv.Binary(t, precast), "--allow-exec"))
}
