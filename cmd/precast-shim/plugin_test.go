package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// These scripts stand apart because they share Go's build cache, without which each would compile the standard library.
func TestPluginBuild(t *testing.T) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Skipf("go is needed to build a plugin: %v", err)
	}
	example, err := filepath.Abs("../../examples/plugin/memory_limits.go")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/plugin",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
			env.Setenv("EXAMPLE", example)
			return nil
		},
	})
}
