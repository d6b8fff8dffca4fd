package diff

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/gittree"
	"precast.dev/precast/internal/input"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/tree"
)

// Form is what a side holds.
type Form string

// The forms of a side. Auto tells them apart by content.
const (
	Auto     Form = "auto"
	Inputs   Form = "inputs"
	Rendered Form = "rendered"
)

// Source is where one side is read.
type Source struct {
	Form Form
	name string
	// root is how the names of the side's files begin, and ref what findings put before them.
	root, ref          string
	isFolder, hasIndex bool
	// read is nil for a side that does not exist.
	read func(input.Options) ([]*object.Object, finding.List)
	// readFile reads what an input names, as it is on this side.
	readFile generate.FileReader
}

// Path returns the source for a file, a folder, or stdin for "-".
func Path(name string, stdin io.Reader, form Form) Source {
	s := Source{Form: form, name: name, root: filepath.ToSlash(name), readFile: input.Beside}
	s.read = func(opts input.Options) ([]*object.Object, finding.List) {
		return input.Paths([]string{name}, stdin, opts)
	}
	if info, err := os.Stat(name); name != "-" && err == nil && info.IsDir() {
		s.isFolder, s.hasIndex = true, hasIndex(os.DirFS(name), ".")
	}
	return s
}

// Git returns the source for a file or folder as it is at a Git ref, which is empty if it is not there.
func Git(ref, name string, form Form) (Source, error) {
	s := Source{Form: form, name: name + " at " + ref, ref: ref}
	fsys, root, err := gittree.Open(ref, name)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.root, s.readFile = root, input.BesideIn(fsys)
	s.read = func(opts input.Options) ([]*object.Object, finding.List) { return input.FS(fsys, root, opts) }
	if info, err := fs.Stat(fsys, root); err == nil && info.IsDir() {
		s.isFolder, s.hasIndex = true, hasIndex(fsys, root)
	}
	return s, nil
}

func (r *Report) noteAbsence(old Source) {
	if r.lacksOldSide = old.read == nil; r.lacksOldSide {
		r.note("There is no %s, so everything counts as created, and --fail-on cannot pass. "+
			"If it was moved, check the ref out with git worktree add, and compare the two paths. If it is new, leave out --fail-on.",
			finding.Printable(old.name))
	}
}

func hasIndex(fsys fs.FS, dir string) bool {
	_, err := fs.Stat(fsys, path.Join(dir, tree.IndexFile))
	return err == nil
}
