package input

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// folder makes a symlink of a text that starts with "-> ".
func folder(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

func enter(t *testing.T, fsys fs.FS) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", fsys); err != nil {
		t.Fatal(err)
	}
}

func summary(objects []*object.Object, findings finding.List) string {
	var words []string
	for _, o := range objects {
		words = append(words, o.File)
	}
	for _, f := range findings {
		words = append(words, f.File+"!"+string(f.Code))
	}
	return strings.Join(words, " ")
}

func TestFolders(t *testing.T) {
	a := manifest("a")
	rendered := map[string]string{"in/a.yaml": a, "in/out/" + outdir.IndexFile: "precast-files v1\nsub/b.yaml\n", "in/out/sub/b.yaml": a, "in/out/mine.yaml": a}
	for name, c := range map[string]struct {
		files map[string]string
		opts  Options
		want  string
	}{
		"extensions": {
			files: map[string]string{"in/b.YAML": a, "in/a/c.yml": a, "in/d.json": jsonManifest("a"), "in/e.txt": a, "in/.f.yaml": a},
			want:  "in/.f.yaml in/a/c.yml in/b.YAML in/d.json",
		},
		"other YAML": {files: map[string]string{
			"in/values.yaml": "kind: DaemonSet\nspec: {}\n", "in/Chart.yaml": "apiVersion: v2\nname: x\nappVersion: '1'\n",
			"in/kustomization.yaml": "resources: [a.yaml]\n", "in/.git/a.yaml": a, "in/._a.yaml": "\x00", "in/empty.yaml": "",
			"in/patch.yaml": "- {op: remove, path: /a}\n", "in/broken.yaml": "a: 1\na: 2\n---\n\tb: [\n", "in/package.json": `{"name": "x",`,
		}},
		"huge other file": {
			files: map[string]string{"in/a.yaml": a, "in/dump.json": `{"x": "` + strings.Repeat("x", MaxDocumentBytes) + `"}`},
			opts:  Options{MaxBytes: 1000}, want: "in/a.yaml",
		},
		"too much together": {files: map[string]string{"in/a.yaml": a, "in/b.yaml": a}, opts: Options{MaxBytes: 100}, want: "in/b.yaml!InputLimitExceeded"},
		"symlinks": {
			files: map[string]string{
				"in/a.yaml": a, "in/b.yaml": "-> a.yaml", "in/c": "-> ../lib", "in/up": "-> ..", "lib/c.yaml": a, "lib/back": "-> ../in", "no.yaml": a,
			},
			want: "in/a.yaml in/c/c.yaml",
		},
		"ConfigMap volume": {
			files: map[string]string{"in/..2026_01/a.yaml": a, "in/..data": "-> ..2026_01", "in/a.yaml": "-> ..data/a.yaml"},
			want:  "in/a.yaml",
		},
		"bad symlinks": {
			files: map[string]string{"in/a.yaml": "-> gone.yaml", "in/b": "-> b"},
			want:  "in/a.yaml!UnreadableInput in/b!UnreadableInput",
		},
		"missing":        {want: "in!UnreadableInput"},
		"rendered files": {files: rendered, want: "in/a.yaml in/out/mine.yaml"},
		"asked for them": {files: rendered, opts: Options{Rendered: true}, want: "in/a.yaml in/out/mine.yaml in/out/sub/b.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(FS(folder(c.files), "in", c.opts)); got != c.want {
				t.Errorf("FS gave %q, want %q", got, c.want)
			}
			enter(t, folder(c.files))
			if got := summary(Paths([]string{"in"}, nil, c.opts)); got != c.want {
				t.Errorf("Paths gave %q, want %q", got, c.want)
			}
		})
	}
}

func TestNamedPaths(t *testing.T) {
	enter(t, folder(map[string]string{"in/a.yaml": manifest("a"), "in/values.yaml": "replicas: 1\n", "b.txt": manifest("b")}))
	for paths, want := range map[string]string{
		"./in/a.yaml in/a.yaml in/": "./in/a.yaml",
		"b.txt - ./in/ -":           "b.txt <stdin> ./in/a.yaml",
		". in/values.yaml":          "in/a.yaml in/values.yaml!InvalidManifest",
	} {
		if got := summary(Paths(strings.Fields(paths), strings.NewReader(manifest("c")), Options{})); got != want {
			t.Errorf("%s gave %q, want %q", paths, got, want)
		}
	}
}
