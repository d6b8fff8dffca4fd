// Package test runs the precast command under the real hosts and against a real API server.
package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

// command is a program's run in a directory, with more environment.
type command struct {
	dir string
	env []string
}

// try returns the standard output; an error carries the standard error.
func (c command) try(program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, append(os.Environ(), c.env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

func (c command) run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	out, err := c.try(program, args...)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, content, 0o644))
}

// Kubernetes' CEL libraries lie in the API server's module, beside packages that dial, listen and register metrics.
func TestPrecastLinksNoClientOrServer(t *testing.T) {
	packages := strings.Fields(string(command{dir: testenv.Root(t)}.run(t, "go", "list", "-deps", "./cmd/precast")))
	if len(packages) == 0 {
		t.Fatal("go list named no package")
	}
	online := regexp.MustCompile(`^(k8s.io/(client-go|component-base|apiserver/pkg/(server|admission|storage))|google.golang.org/grpc|github.com/prometheus)(/|$)`)
	for _, name := range packages {
		if online.MatchString(name) {
			t.Errorf("cmd/precast links %s; `go mod why %[1]s` may say through what", name)
		}
	}
}
