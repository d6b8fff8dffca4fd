package input

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/tree"
)

// file is one input, found but not yet parsed.
type file struct {
	// name is the path as the user would write it.
	name     string
	resolved string
	// named is false for a file that was only found in a folder.
	named bool
	// info is nil for a stream.
	info   fs.FileInfo
	stream io.Reader
	data   []byte
}

// walk finds the files of a run, each once.
type walk struct {
	*run
	fsys     filesystem
	files    []*file
	findings finding.List
	// These are by resolved path.
	seenFiles   map[string]*file
	seenFolders map[string]bool
	rendered    map[string]bool
}

func newWalk(fsys filesystem, opts Options) *walk {
	return &walk{run: newRun(opts), fsys: fsys, seenFiles: map[string]*file{}, seenFolders: map[string]bool{}, rendered: map[string]bool{}}
}

func (w *walk) addStream(name string, r io.Reader) {
	if r == nil {
		r = strings.NewReader("")
	}
	w.addFile(&file{name: name, named: true, stream: r})
}

func (w *walk) addNamed(given string) {
	name := filepath.ToSlash(given)
	resolved, info, err := w.follow(given)
	switch {
	case err != nil:
		w.findings.Add(unreadable(name, err))
	case info.IsDir():
		w.addFolder(name, resolved)
	default:
		w.addFile(&file{name: name, resolved: resolved, named: true, info: info})
	}
}

func (w *walk) follow(name string) (string, fs.FileInfo, error) {
	resolved, err := w.fsys.resolve(name)
	if err != nil {
		return "", nil, err
	}
	info, err := w.fsys.Stat(resolved)
	return resolved, info, err
}

func (w *walk) addFile(f *file) {
	if seen := w.seenFiles[f.resolved]; seen != nil {
		seen.named = seen.named || f.named
		return
	}
	w.seenFiles[f.resolved] = f
	w.files = append(w.files, f)
}

func (w *walk) addFolder(name, resolved string) {
	if w.seenFolders[resolved] {
		return
	}
	w.seenFolders[resolved] = true
	entries, err := w.fsys.ReadDir(resolved)
	if err != nil {
		w.findings.Add(unreadable(name, err))
	}
	for _, entry := range entries {
		switch base := entry.Name(); {
		case base == tree.IndexFile && !w.Rendered:
			w.noteRendered(name, resolved)
		case isHidden(base):
		case entry.Type()&fs.ModeSymlink != 0:
			w.addLink(childName(name, base), path.Join(resolved, base))
		case entry.IsDir() || hasManifestExtension(base):
			if info, err := entry.Info(); err != nil {
				w.findings.Add(unreadable(childName(name, base), err))
			} else {
				w.addFound(childName(name, base), path.Join(resolved, base), info)
			}
		}
	}
}

func (w *walk) addLink(name, link string) {
	resolved, info, err := w.follow(link)
	switch {
	case err != nil:
		w.findings.Add(finding.New(finding.UnreadableInput, finding.Place{File: name}, "cannot follow the symlink: %v", cause(err)).
			WithFix("restore its target, or remove the link"))
	case resolved == "." || strings.HasPrefix(link, strings.TrimSuffix(resolved, "/")+"/"):
		// A link to a folder above itself is a loop.
	default:
		w.addFound(name, resolved, info)
	}
}

func (w *walk) addFound(name, resolved string, info fs.FileInfo) {
	switch {
	case info.IsDir() && !strings.HasPrefix(path.Base(name), "."):
		w.addFolder(name, resolved)
	case info.Mode().IsRegular() && hasManifestExtension(name):
		w.addFile(&file{name: name, resolved: resolved, info: info})
	}
}

func (w *walk) noteRendered(name, resolved string) {
	var written []string
	folder, err := w.fsys.Sub(resolved)
	if err == nil {
		written, err = tree.Written(folder, ".")
	}
	if err != nil {
		w.findings.Add(unreadable(childName(name, tree.IndexFile), err))
	}
	for _, relative := range written {
		w.rendered[path.Join(resolved, relative)] = true
	}
}

// childName keeps the user's spelling of the folder, which path.Join would not.
func childName(folder, base string) string {
	if folder == "." {
		return base
	}
	return strings.TrimSuffix(folder, "/") + "/" + base
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// isHidden spares a dot file that may be a manifest, but not macOS's resource forks or Emacs' locks.
func isHidden(base string) bool {
	return strings.HasPrefix(base, ".") && !hasManifestExtension(base) || strings.HasPrefix(base, "._") || strings.HasPrefix(base, ".#")
}

func unreadable(name string, err error) finding.Finding {
	return finding.New(finding.UnreadableInput, finding.Place{File: name}, "cannot read it: %v", cause(err))
}

// cause drops the resolved path, which the user never wrote.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
