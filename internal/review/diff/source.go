package diff

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"precast.dev/precast/internal/files/gittree"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/finding"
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
	// ref is what findings put before the names of the side's files.
	ref string
	// files has no paths for a side that does not exist.
	files input.Source
	// absent are the paths that a Git ref lacks.
	absent             []string
	isFolder, hasIndex bool
}

// Paths returns the source for files and folders, and stdin for "-".
func Paths(names []string, stdin io.Reader, form Form) Source {
	s := Source{Form: form, name: strings.Join(names, " "), files: input.Source{Paths: names, Stdin: stdin}}
	for _, name := range names {
		if info, err := os.Stat(name); name != "-" && err == nil && info.IsDir() {
			s.isFolder, s.hasIndex = true, s.hasIndex || hasIndex(os.DirFS(name), ".")
		}
	}
	return s
}

// Git returns the source for files and folders as they are at a Git ref. One that is not there counts as empty.
func Git(ref string, names []string, form Form) (Source, error) {
	files, absent, err := gittree.Open(ref, names)
	s := Source{Form: form, name: strings.Join(names, " ") + " at " + ref, ref: ref, files: files, absent: absent}
	for _, root := range files.Paths {
		if info, err := fs.Stat(files.FS, root); err == nil && info.IsDir() {
			s.isFolder, s.hasIndex = true, s.hasIndex || hasIndex(files.FS, root)
		}
	}
	return s, err
}

func (s Source) exists() bool { return len(s.files.Paths) > 0 }

// inFolder returns the name of a file within the path that it was found in.
func (s Source) inFolder(file string) string {
	for _, root := range s.files.Paths {
		if rest, found := strings.CutPrefix(file, strings.TrimSuffix(filepath.ToSlash(root), "/")+"/"); found {
			return rest
		}
	}
	return file
}

func (r *Report) noteMissingPaths(old Source) {
	if r.lacksOldSide = len(old.absent) > 0; !r.lacksOldSide {
		return
	}
	created := "everything"
	if old.exists() {
		created = "what it holds"
	}
	r.note("There is no %s, so %s counts as created, and --fail-on cannot pass. "+
		"If it was moved, check the ref out with git worktree add, and compare the two paths. If it is new, leave out --fail-on.",
		finding.Printable(finding.Enumerate(old.absent)+" at "+old.ref), created)
}

func hasIndex(fsys fs.FS, dir string) bool {
	_, err := fs.Stat(fsys, path.Join(dir, outdir.IndexFile))
	return err == nil
}
