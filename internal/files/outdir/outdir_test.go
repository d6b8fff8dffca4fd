package outdir

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// layout maps paths to contents. A path that ends in a slash is a folder,
// and a content that starts with an arrow is the target of a link.
type layout map[string]string

const arrow = "-> "

func (l layout) files() []File {
	var files []File
	for _, name := range slices.Sorted(maps.Keys(l)) {
		files = append(files, File{Path: name, Content: func() []byte { return []byte(l[name]) }})
	}
	return files
}

// put makes the layout as a user would, in place of what is there.
func (l layout) put(t *testing.T, dir string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(l)) {
		full := filepath.Join(dir, name)
		must(t, os.RemoveAll(full))
		must(t, os.MkdirAll(filepath.Dir(full), 0o777))
		if target, isLink := strings.CutPrefix(l[name], arrow); isLink {
			must(t, os.Symlink(target, full))
		} else if strings.HasSuffix(name, "/") {
			must(t, os.Mkdir(full, 0o777))
		} else {
			must(t, os.WriteFile(full, []byte(l[name]), 0o666))
		}
	}
}

// rendered returns the layout with its index, among the user's files.
func (l layout) rendered(users layout) layout {
	all := layout{IndexFile: string(formatIndex(slices.Collect(maps.Keys(l))))}
	maps.Copy(all, l)
	maps.Copy(all, users)
	return all
}

// read returns the files, links and empty folders in dir.
func read(t *testing.T, dir string) layout {
	t.Helper()
	found := layout{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." || err != nil {
			return err
		}
		delete(found, filepath.ToSlash(filepath.Dir(name))+"/")
		switch full := filepath.Join(dir, name); {
		case entry.IsDir():
			found[name+"/"] = ""
		case entry.Type() == fs.ModeSymlink:
			found[name], err = os.Readlink(full)
			found[name] = arrow + found[name]
		default:
			var content []byte
			content, err = os.ReadFile(full)
			found[name] = string(content)
		}
		return err
	}))
	return found
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func expect(t *testing.T, dir string, want layout) {
	t.Helper()
	if got := read(t, dir); !maps.Equal(got, want) {
		t.Fatalf("the folder holds\n%q\nwant\n%q", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func TestWrite(t *testing.T) {
	for name, c := range map[string]struct{ old, edits, next, stays layout }{
		"nothing to write":           {},
		"first files":                {next: layout{"a/b/c": "1", "d": ""}},
		"content changes":            {old: layout{"a": "1", "b": "1"}, next: layout{"a": "2", "b": "22"}},
		"stale files and folders":    {old: layout{"a/b/c": "1", "a/d": "2", "e/f": "3"}, next: layout{"e/f": "3"}},
		"a file becomes a folder":    {old: layout{"a": "1"}, next: layout{"a/b/c": "2"}},
		"a folder becomes a file":    {old: layout{"a/b/c": "1"}, next: layout{"a": "2"}},
		"only the case changes":      {old: layout{"A/b": "1"}, next: layout{"a/b": "1"}},
		"an edit is undone":          {old: layout{"a": "1"}, edits: layout{"a": "x"}, next: layout{"a": "1"}},
		"a deleted file comes back":  {old: layout{"a/b": "1"}, edits: layout{"a/": ""}, next: layout{"a/b": "1"}},
		"equal content is taken":     {edits: layout{"a": "1"}, next: layout{"a": "1"}},
		"users' files stay":          {old: layout{"a/b": "1"}, stays: layout{"a/notes": "x", "empty/": "", ".git/HEAD": "x"}},
		"a stale name, now a folder": {old: layout{"a": "1"}, stays: layout{"a/": ""}},
		"a stale name, now a link":   {old: layout{"a": "1"}, stays: layout{"a": arrow + "mine", "mine": "x"}},
		"a stale folder, now a file": {old: layout{"a/b": "1"}, stays: layout{"a": "x"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new", "out")
			if c.old != nil {
				must(t, Write(dir, c.old.files()))
			}
			c.edits.put(t, dir)
			c.stays.put(t, dir)
			must(t, Write(dir, c.next.files()))
			expect(t, dir, c.next.rendered(c.stays))
		})
	}
}

// A link gives one file two names, as a file system that ignores case does.
func TestFileSurvivesTheRemovalOfItsOtherName(t *testing.T) {
	for name, listed := range map[string][]string{"renamed": {"a/f"}, "after a kill": {"a/f", "b/f"}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			tree := layout{"a/f": "1", "a/notes": "x", "b": arrow + "a", IndexFile: string(formatIndex(listed))}
			tree.put(t, dir)
			must(t, Write(dir, layout{"b/f": "1"}.files()))
			tree[IndexFile] = indexVersion + "\nb/f\n"
			expect(t, dir, tree)
		})
	}
}

func TestWriteRefuses(t *testing.T) {
	old := layout{"changed": "1", "stale/file": "1"}
	for name, c := range map[string]struct {
		users layout
		paths []string
		want  string
	}{
		"a user's file":             {layout{"a": "mine"}, []string{"a"}, "a is not listed in .precast-files"},
		"several of them":           {layout{"a": "x", "b": "x", "c": "x"}, []string{"a", "b", "c"}, "(and 2 more files)"},
		"a folder in the way":       {layout{"a/": ""}, []string{"a"}, "the folder a is in the way"},
		"a stale folder in use":     {layout{"stale/notes": "x"}, []string{"stale"}, "the folder stale is in the way"},
		"a file in the way":         {layout{"a": "x"}, []string{"a/b/c"}, "the file a is in the way"},
		"a linked folder outside":   {layout{"a": arrow + "../outside"}, []string{"a/new"}, "symbolic link a is in the way"},
		"a linked file outside":     {layout{"changed": arrow + "../outside/file"}, nil, "symbolic link changed is in the way"},
		"a stale folder now linked": {layout{"stale": arrow + "../outside"}, nil, "symbolic link stale is in the way"},
		"an index that leaves":      {layout{IndexFile: indexVersion + "\n../outside/file\n"}, nil, ".precast-files:2: "},
		"a path that leaves":        {nil, []string{"../outside/new"}, "not a plain path"},
		"a line break":              {nil, []string{"a\nb"}, "not a plain path"},
		"the index's name":          {nil, []string{IndexFile}, "reserved"},
		"the staging folder":        {nil, []string{stagingFolder + "/1"}, "reserved"},
		"paths equal but for case":  {nil, []string{"a", "A"}, "A and a would be the same file"},
		"a file below a file":       {nil, []string{"a", "a/b"}, "both a file and a folder"},
	} {
		t.Run(name, func(t *testing.T) {
			parent := t.TempDir()
			dir := filepath.Join(parent, "out")
			layout{"outside/file": "1"}.put(t, parent)
			must(t, Write(dir, old.files()))
			c.users.put(t, dir)
			before := read(t, parent)
			next := layout{"changed": "2", "added/file": "2"}
			for _, name := range c.paths {
				next[name] = "2"
			}
			expectError(t, Write(dir, next.files()), c.want)
			expect(t, parent, before)
		})
	}
}

func TestFailureRemovesTheFoldersItMade(t *testing.T) {
	parent := t.TempDir()
	expectError(t, Write(filepath.Join(parent, "a", "b"), layout{"c/" + strings.Repeat("x", 300): ""}.files()), "too long")
	expect(t, parent, layout{})
}

func TestReadOnlyFolderLeavesTheOldTree(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("permissions bind neither root nor Windows")
	}
	dir, old := t.TempDir(), layout{"a/f": "1", "b/f": "1"}
	must(t, Write(dir, old.files()))
	must(t, os.Chmod(filepath.Join(dir, "b"), 0o555))
	t.Cleanup(func() { must(t, os.Chmod(filepath.Join(dir, "b"), 0o755)) })
	expectError(t, Write(dir, layout{"a/f": "2", "b/f": "2"}.files()), "permission denied")
	expect(t, dir, old.rendered(nil))
}

func TestUnchangedFilesAreNotRewritten(t *testing.T) {
	dir, past := t.TempDir(), time.Unix(1e9, 0)
	must(t, Write(dir, layout{"same": "1", "changed": "1"}.files()))
	untouched := map[string]bool{"same": true, IndexFile: true, "changed": false}
	for name := range untouched {
		must(t, os.Chtimes(filepath.Join(dir, name), past, past))
	}
	must(t, Write(dir, layout{"same": "1", "changed": "2"}.files()))
	for name, want := range untouched {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.ModTime().Equal(past) != want {
			t.Errorf("%s was last written at %v", name, info.ModTime())
		}
	}
}

func fleet(count int, content func() []byte) []File {
	files := make([]File, count)
	for i := range files {
		files[i] = File{Path: fmt.Sprintf("ns-%d/deployment_%d.yaml", i%10, i), Content: content}
	}
	return files
}

func TestContentIsCalledOnce(t *testing.T) {
	var calls atomic.Int64
	dir, files := t.TempDir(), fleet(300, func() []byte { return fmt.Append(nil, calls.Add(1)) })
	must(t, Write(dir, files))
	must(t, Write(dir, files))
	if got := len(read(t, dir)); calls.Load() != 600 || got != 301 {
		t.Errorf("two writes made %d calls and left %d files, want 600 and 301", calls.Load(), got)
	}
}

func BenchmarkWrite200000(b *testing.B) {
	files := fleet(200_000, func() []byte { return []byte("kind: Deployment\n") })
	for b.Loop() {
		dir := b.TempDir()
		for i, step := range []string{"create", "unchanged", "remove"} {
			start := time.Now()
			must(b, Write(dir, [][]File{files, files, nil}[i]))
			b.ReportMetric(time.Since(start).Seconds(), "s/"+step)
		}
	}
}
