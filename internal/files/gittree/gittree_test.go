package gittree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir string, args ...string) {
	t.Helper()
	_, err := repository(dir).git("", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	check(t, err)
}

// newRepository commits files and symlinks, then removes gone/ and edits fleet/a.yaml.
func newRepository(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	t.Chdir(dir)
	for name, object := range map[string]string{
		"fleet/a.yaml": "a", "fleet/odd \t\"é*.yaml": "odd", "shared/b.yaml": "b", "shared/more/c.yml": "c",
		"gone/deep/d.yaml": "d", "plain": "plain", "fleet/notes.txt": "unread",
	} {
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		check(t, os.WriteFile(name, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+object+"}}"), 0o644))
	}
	for link, target := range map[string]string{
		"fleet/b.yaml": "../shared/b.yaml", "fleet/more": "../alias/more", "alias": "shared", "fleet/.cache": "/elsewhere",
		"up/out": "../../elsewhere", "absolute/out": "/elsewhere", "broken/x.yaml": "nothing", "loop": "loop",
	} {
		check(t, os.MkdirAll(filepath.Dir(link), 0o755))
		check(t, os.Symlink(target, link))
	}
	check(t, os.WriteFile(".gitattributes", []byte("*.yaml export-ignore\n"), 0o644))
	run(t, dir, "init")
	run(t, dir, "add", ".")
	run(t, dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/module")
	run(t, dir, "commit", "-m", "first")
	check(t, os.RemoveAll("gone"))
	check(t, os.WriteFile("fleet/a.yaml", []byte("edited"), 0o644))
	return dir
}

func TestOpenReadsTheCommit(t *testing.T) {
	dir := newRepository(t)
	outside := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(filepath.Join(dir, "shared"), outside))
	index, err := os.ReadFile(".git/index")
	check(t, err)
	t.Setenv("GIT_DIR", t.TempDir())
	for name, c := range map[string]struct{ from, path, root, objects string }{
		"folder with links":       {dir, "fleet", "fleet", "a b c odd"},
		"from within":             {dir + "/fleet", ".", "fleet", "a b c odd"},
		"from elsewhere":          {t.TempDir(), dir + "/shared/", "shared", "b c"},
		"file without extension":  {dir + "/fleet", "../plain", "plain", "plain"},
		"gone from the work tree": {dir, "gone/deep", "gone/deep", "d"},
		"through a link":          {dir, "alias/more", "alias/more", "c"},
		"a link from outside":     {dir, outside, "shared", "b c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(c.from)
			source, _, err := Open("HEAD", []string{c.path})
			check(t, err)
			root := strings.Join(source.Paths, " ")
			objects, findings := source.Read(input.Options{})
			var names []string
			for _, o := range objects {
				names = append(names, o.Name)
			}
			if root != c.root || strings.Join(names, " ") != c.objects || len(findings) > 0 {
				t.Errorf("got root %q, objects %q, findings %v", root, names, findings)
			}
		})
	}
	if now, _ := os.ReadFile(".git/index"); !slices.Equal(index, now) {
		t.Error("the index changed")
	}
}

func TestOpenRefuses(t *testing.T) {
	dir := newRepository(t)
	run(t, dir, "config", "uploadpack.allowFilter", "true")
	partial := t.TempDir()
	run(t, dir, "clone", "--no-checkout", "--filter=blob:none", "file://"+dir, partial)
	for name, c := range map[string]struct{ ref, path, want string }{
		"unknown ref":        {"HEAD~1", "fleet", "fetch depth"},
		"unfetched commit":   {strings.Repeat("2", 40), "fleet", "fetch depth"},
		"option":             {"--all", "fleet", "not a Git ref"},
		"submodule below":    {"HEAD", "vendor", "vendor/module is a submodule"},
		"within a submodule": {"HEAD", "vendor/module/x", "vendor/module is a submodule"},
		"link upwards":       {"HEAD", "up", "out of the"},
		"absolute link":      {"HEAD", "absolute", "out of the"},
		"link loop":          {"HEAD", "loop", "too many levels"},
		"no repository":      {"HEAD", t.TempDir(), "cannot find the Git repository"},
		"no lazy fetch":      {"HEAD", partial + "/shared", "partial clone"},
	} {
		t.Run(name, func(t *testing.T) {
			source, _, err := Open(c.ref, []string{c.path})
			got := fmt.Sprint(err)
			if err == nil {
				_, findings := source.Read(input.Options{})
				got = fmt.Sprint(findings)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %q", got, c.want)
			}
		})
	}
}

func TestOpenSetsAbsentPathsApart(t *testing.T) {
	newRepository(t)
	source, absent, err := Open("HEAD", []string{"new/folder", "shared"})
	check(t, err)
	if !slices.Equal(source.Paths, []string{"shared"}) || !slices.Equal(absent, []string{"new/folder"}) {
		t.Errorf("got paths %q and absent %q", source.Paths, absent)
	}
}

func TestExcludedSubmoduleIsNoError(t *testing.T) {
	newRepository(t)
	source, _, err := Open("HEAD", []string{"vendor"})
	check(t, err)
	if _, findings := source.Read(input.Options{Exclude: []string{"vendor/module/"}}); len(findings) > 0 {
		t.Error(findings)
	}
}

func TestBrokenLinkIsLeftToTheReader(t *testing.T) {
	newRepository(t)
	source, _, err := Open("HEAD", []string{"broken"})
	check(t, err)
	if _, findings := source.Read(input.Options{}); !findings.Failed() {
		t.Error("the broken link went unreported")
	}
}
