//go:build unix

package rpp_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/ordered"
)

// workstation runs programs with a home and a plugin folder of its own, and no d8 on PATH but its own.
type workstation struct {
	t          *testing.T
	home       string
	skipChecks bool
}

func (w workstation) run(wantCode int, program string, args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Dir = w.home
	cmd.Env = []string{"HOME=" + w.home, "PATH=" + w.home, "DECKHOUSE_CLI_PATH=root"}
	if w.skipChecks {
		cmd.Env = append(cmd.Env, "D8_PLUGINS_SKIP_CLUSTER_CHECKS=True")
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		w.t.Fatalf("%s %q: %v, want exit code %d\n%s", program, args, err, wantCode, output)
	}
	return string(output)
}

func (w workstation) expect(output string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			w.t.Fatalf("no %q in:\n%s", part, output)
		}
	}
}

func TestBinaryInstallsFromTheDiscoveredProxy(t *testing.T) {
	s, w := newSite(t), workstation{t: t, home: t.TempDir()}
	proxy, installerConfig := s.master, testenv.Kubeconfig(t, s.user)
	shim := func(wantCode int, line string) string {
		t.Helper()
		return w.run(wantCode, testenv.Binary(t, "precast-shim"), append([]string{"rpp", "-k", installerConfig}, strings.Fields(line)...)...)
	}
	publish := func(image, program, tag, kubernetes string) {
		proxy.PushIndex(image, tag, rpptest.Index{
			Contract: fmt.Sprintf(`{"requirements": {"kubernetes": {"constraint": %q}, "deckhouse": {"constraint": ">=1.70"}}}`, kubernetes),
			Platforms: map[string]rpptest.Image{runtime.GOOS + "-" + runtime.GOARCH: {
				Layer: rpptest.Archive(t, rpptest.File{Name: program, Content: "#!/bin/sh\necho " + tag + "\n"}),
			}},
		})
	}
	const vault = "deckhouse-cli/plugins/vault"
	current := filepath.Join(w.home, "root/plugins/vault/current")

	publish(vault, "plugin", "v1.0.0", ">=1.20")
	publish(vault, "plugin", "v2.0.0", "<1.20")
	w.expect(shim(0, "plugins contract vault"), "constraint: <1.20", "version: v2.0.0")
	w.expect(shim(0, "plugins contract vault --version v1.0.0 -o json"), `"constraint": ">=1.20"`)
	w.expect(shim(0, "plugins install vault"), "skipped v2.0.0", "Deckhouse >=1.70 was not checked", "vault v1.0.0 is installed")
	w.expect(shim(0, "plugins versions vault"), "v2.0.0\nv1.0.0 (current)\n")

	publish(vault, "plugin", "v1.1.0", "")
	for want, faults := range ordered.ByKey(map[string]rpptest.Faults{"stopped after": {CutDownload: true}, "the manifest says": {WrongDigest: true}}) {
		proxy.SetFaults(faults)
		w.expect(shim(1, "plugins update vault"), want)
		w.expect(w.run(0, current), "v1.0.0")
	}
	proxy.SetFaults(rpptest.Faults{})
	w.expect(shim(1, "plugins install unpublished vault"), "plugin unpublished:", "vault v1.1.0 replaces v1.0.0")
	w.expect(shim(0, "plugins update all"), "vault stays at v1.1.0")
	refused := shim(1, fmt.Sprintf("plugins install one two -k %s --rpp-endpoint %s --rpp-ca-file %s",
		testenv.Kubeconfig(t, s.stranger), proxy.URL, tempFile(t, s.ca.PEM)))
	if strings.Count(refused, bindCommand) != 1 {
		t.Errorf("want the advice once:\n%s", refused)
	}

	w.expect(shim(1, "plugins update vault --use-major 2"), "it needs Kubernetes <1.20")
	shim(0, "plugins update vault --use-major 2 --skip-cluster-checks")
	w.expect(w.run(0, current), "v2.0.0")
	shim(0, "plugins remove vault")
	w.skipChecks = true
	shim(1, "plugins install vault --version v2.0.0 --skip-cluster-checks=false")
	shim(0, "plugins install vault --version v2.0.0")

	// The new binary runs while the lock is held, and so can stand in for a terminal that closes then.
	// It then hangs until the shim ends it, so that it cannot finish before the signal is seen.
	proxy.Push("deckhouse-cli/plugins/cut", "v1.0.0", rpptest.Image{
		Layer: rpptest.Archive(t, rpptest.File{Name: "plugin", Content: "#!/bin/sh\nkill -HUP $PPID\nexec /bin/sleep 600\n"}),
	})
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // Under nohup, the shim would inherit that it is ignored.
	t.Cleanup(func() { signal.Reset(syscall.SIGHUP) })
	shim(1, "plugins install cut")
	if left, _ := filepath.Glob(filepath.Join(w.home, "root/plugins/cut/*")); len(left) > 0 {
		t.Errorf("a hang-up left %q", left)
	}

	publish("deckhouse-cli", "d8", "v0.1.0", "")
	shim(0, "cli update --use-major 0 --d8-path d8")
	publish("deckhouse-cli", "d8", "v0.2.0", "")
	w.expect(shim(0, "cli update"), "d8 v0.2.0 replaces v0.1.0")
	w.expect(shim(0, "cli versions"), "v0.2.0 (current)\nv0.1.0 (stored)\n")
	w.expect(w.run(0, filepath.Join(w.home, "d8")), "v0.2.0")

	t.Run("contracts are held to Deckhouse", func(t *testing.T) { testContracts(t, s) })
	t.Run("the objects pass Deckhouse's admission", func(t *testing.T) { testAdmission(t, s) })
}
