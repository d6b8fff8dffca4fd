// Package testenv gives tests the real things that precast works with:
// installed tools, this module's commands, and a Kubernetes API server.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// requireTools, set to 1, turns a missing tool from a skip into a failure.
const requireTools = "PRECAST_REQUIRE_TOOLS"

// Root returns the directory of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	if errRoot != nil {
		tb.Fatal(errRoot)
	}
	return root
}

// The root is found at start-up, before any test can change directory.
var root, errRoot = findRoot()

func findRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod above the working directory: run the tests inside the checkout")
}

// Tool returns the path of a program, from .tools/bin or else PATH.
// Without it the test skips, or fails if PRECAST_REQUIRE_TOOLS=1.
// A missing kpt always skips, since `make tools` does not install it.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	for _, candidate := range []string{filepath.Join(Root(tb), ".tools", "bin", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	switch {
	case name == "kpt":
		tb.Skip("kpt is not on PATH: install it to run this test")
	case os.Getenv(requireTools) == "1":
		tb.Fatalf("%s is in neither .tools/bin nor PATH, and %s=1: run `make tools`", name, requireTools)
	default:
		tb.Skipf("%s is in neither .tools/bin nor PATH: run `make tools`", name)
	}
	return ""
}

// builds maps a command's name to the func() (string, error) that builds it once.
var builds sync.Map

// Binary returns the path of cmd/NAME, built once per test process.
func Binary(tb testing.TB, name string) string {
	tb.Helper()
	dir := Root(tb)
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(dir, name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// build keeps one copy per test package, so that packages tested in parallel
// never write each other's, and an unchanged command is not linked again.
func build(dir, name string) (string, error) {
	owner := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	path := filepath.Join(dir, ".tools", "test", owner, name)
	cmd := exec.Command("go", "build", "-o", path, "./cmd/"+name)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cmd/%s: %w\n%s", name, err, out)
	}
	return path, nil
}
