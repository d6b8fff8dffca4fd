// Package scripttest runs the testscripts of a command. Unlike testenv, it does not link client-go.
package scripttest

import (
	"errors"
	"flag"
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands are what scripts can call, by name.
type Commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// Update is the flag -update.
var Update = flag.Bool("update", false, "rewrite the expected files in scripts")

// Run runs testdata/script of a package under cmd/. Scripts get the checkout as $ROOT,
// the command exits, and any extra commands.
func Run(t *testing.T, extra Commands) {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	commands := Commands{"exits": exits}
	maps.Copy(commands, extra)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		UpdateScripts:       *Update,
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			return nil
		},
	})
}

// exits runs a program and requires one exit code: exits CODE PROGRAM ARG...
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
