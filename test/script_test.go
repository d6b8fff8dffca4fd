package test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"precast.dev/precast/internal/testenv"
)

func TestExamples(t *testing.T) { runScripts(t, "examples") }

func TestKustomize(t *testing.T) { runScripts(t, "kustomize", "kustomize", "kubectl") }

func TestKpt(t *testing.T) { runScripts(t, "kpt", "kpt") }

// runScripts runs testdata/FOLDER, each script with a copy of examples/, and with precast and the tools on PATH.
func runScripts(t *testing.T, folder string, tools ...string) {
	t.Parallel()
	bin := t.TempDir()
	for _, tool := range tools {
		check(t, os.Symlink(testenv.Tool(t, tool), filepath.Join(bin, tool)))
	}
	check(t, os.Symlink(testenv.Binary(t, "precast"), filepath.Join(bin, "precast")))
	examples := os.DirFS(filepath.Join(testenv.Root(t), "examples"))

	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", folder),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return os.CopyFS(filepath.Join(env.WorkDir, "examples"), examples)
		},
	})
}
