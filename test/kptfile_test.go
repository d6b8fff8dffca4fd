package test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

// kpt renders every package below the root, whatever .krmignore says.
func TestRootIsTheOnlyKptPackage(t *testing.T) {
	for name := range checkoutFiles(t, testenv.Root(t)) {
		if strings.HasSuffix(name, "/Kptfile") {
			t.Errorf("the root Kptfile would render %s too: store it under another name", name)
		}
	}
}

func TestKptRendersOnlyTheFleetFromTheRoot(t *testing.T) {
	t.Parallel()
	kpt, precast := testenv.Tool(t, "kpt"), testenv.Binary(t, "precast")
	dir, before := t.TempDir(), checkoutFiles(t, testenv.Root(t))
	for name, content := range before {
		writeFile(t, filepath.Join(dir, name), content)
	}
	check(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	check(t, os.Symlink(precast, filepath.Join(dir, "bin", "precast")))

	command{dir: dir}.run(t, kpt, "fn", "render", "--allow-exec")

	after := checkoutFiles(t, dir)
	for name, content := range before {
		// Later releases of kpt write a status into the Kptfile.
		if got, found := after[name]; !found || name != "Kptfile" && !slices.Equal(got, content) {
			t.Errorf("%s was changed or removed", name)
		}
	}
	if len(after) != len(before) {
		t.Errorf("outside generated/, %d files became %d", len(before), len(after))
	}
	var generated manifests
	for _, content := range checkoutFiles(t, filepath.Join(dir, "generated")) {
		generated = append(generated, parseManifests(t, content)...)
	}
	want := command{dir: dir}.run(t, precast, "render", "--generated-only", "examples/fleet")
	requireSame(t, parseManifests(t, want), "kpt", generated)
}

// checkoutFiles returns the content of the files below dir by slash path, without what Git ignores.
func checkoutFiles(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	fsys, files := os.DirFS(dir), map[string][]byte{}
	check(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".tools", "bin", "dist", "generated"}, name):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files[name], err = fs.ReadFile(fsys, name)
		}
		return err
	}))
	return files
}
