package testenv

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestAPIServerServesUpstreamKindsUnderRBAC(t *testing.T) {
	kubectl, kubeconfig := Tool(t, "kubectl"), Kubeconfig(t, APIServer(t))
	list := func(flags ...string) (string, error) {
		args := []string{"--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "get", "sveltosclusters,clusters,rolloutmanagers,servicemonitors"}
		out, err := exec.Command(kubectl, append(args, flags...)...).CombinedOutput()
		return string(out), err
	}
	if out, err := list(); err != nil {
		t.Errorf("as the administrator: %v\n%s", err, out)
	}
	if out, _ := list("--as", "nobody"); !strings.Contains(out, "Forbidden") {
		t.Errorf("a user without roles was not refused:\n%s", out)
	}
}

// verdict records how a helper would have ended a test.
type verdict struct {
	testing.TB
	text string
}

func (v *verdict) Skip(args ...any)                 { v.text = "skip: " + fmt.Sprint(args...) }
func (v *verdict) Skipf(format string, args ...any) { v.text = "skip: " + fmt.Sprintf(format, args...) }
func (v *verdict) Fatalf(format string, args ...any) {
	v.text = "fail: " + fmt.Sprintf(format, args...)
}

func TestMissingTool(t *testing.T) {
	for _, c := range []struct{ name, tool, required, want string }{
		{"skips", "absent", "", "skip: absent is in neither"},
		{"fails when required", "absent", "1", "fail: absent is in neither"},
		{"kpt is never required", "kpt", "1", "skip: kpt is not on PATH"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("PATH", t.TempDir())
			t.Setenv(requireTools, c.required)
			got := &verdict{TB: t}
			Tool(got, c.tool)
			if !strings.HasPrefix(got.text, c.want) {
				t.Errorf("got %q, want it to start with %q", got.text, c.want)
			}
		})
	}
}
