package test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"precast.dev/precast/fn"
	"precast.dev/precast/internal/testenv"
)

// TestEveryLayoutRendersAsKustomizeBuildsIt holds precast's own build of each folder in layouts/ against real kustomize, which runs precast.
func TestEveryLayoutRendersAsKustomizeBuildsIt(t *testing.T) {
	t.Parallel()
	kustomize, precast := testenv.Tool(t, "kustomize"), testenv.Binary(t, "precast")
	archive, err := txtar.ParseFile(filepath.Join("testdata", "layouts.txtar"))
	check(t, err)
	root := t.TempDir()
	check(t, txtar.Write(archive, root))
	bin := filepath.Join(root, "bin")
	check(t, os.Chmod(filepath.Join(bin, "docker"), 0o755))
	check(t, os.Symlink(precast, filepath.Join(bin, "precast")))
	host := command{dir: root, env: []string{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"KUSTOMIZE_PLUGIN_HOME=" + filepath.Join(testenv.Root(t), "examples", "kustomize-plugin", "plugin"),
	}}
	layouts, err := os.ReadDir(filepath.Join(root, "layouts"))
	check(t, err)
	for _, layout := range layouts {
		t.Run(layout.Name(), func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(root, "layouts", layout.Name())
			built := parseManifests(t, host.run(t, kustomize, "build", "--enable-alpha-plugins", "--enable-exec", dir))
			if !slices.ContainsFunc(built, isGenerated) {
				t.Fatal("kustomize did not run precast")
			}
			// With nothing on PATH, precast can have run no program.
			rendered := command{env: []string{"PATH="}}.run(t, precast, "render", dir)
			requireSame(t, parseManifests(t, rendered), "kustomize", built)

			var fromGo bytes.Buffer
			_, err := fn.Render(&fromGo, []string{dir}, fn.Options{})
			check(t, err)
			if !bytes.Equal(rendered, fromGo.Bytes()) {
				t.Errorf("fn.Render gives other bytes than render:\n%s", &fromGo)
			}
		})
	}
}
