package input

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/finding"
)

// place is a file or folder that the walk has reached.
type place struct {
	Path
	// location is what patterns match: the resolved path that was named, and then the names below it.
	location string
}

func (p place) child(base string) place {
	return place{Path{childName(p.Name, base), path.Join(p.Resolved, base)}, path.Join(p.location, base)}
}

// file is one input, found but not yet parsed.
type file struct {
	place
	// named is false for a file that was only found in a folder.
	named bool
	// info is nil for a stream.
	info   fs.FileInfo
	stream io.Reader
	data   []byte
	// mayHoldConfig says that the text mentions a RenderConfig.
	mayHoldConfig bool
}

// walk finds the files of a run, each once.
type walk struct {
	*run
	source         Source
	fsys           filesystem
	files          []*file
	kustomizations []Kustomization
	exclusions     []exclusion
	// fromWorkDir holds the --exclude patterns relative to the working directory, if there are any.
	fromWorkDir *exclusion
	findings    finding.List
	// These are by resolved path.
	seenFiles   map[string]*file
	seenFolders map[string]bool
	rendered    map[string]bool
}

func newWalk(source Source, opts Options) *walk {
	return &walk{
		run: newRun(opts), source: source, fsys: source.filesystem(),
		seenFiles: map[string]*file{}, seenFolders: map[string]bool{}, rendered: map[string]bool{},
	}
}

func (w *walk) addStream(name string, r io.Reader) {
	if r == nil {
		r = strings.NewReader("")
	}
	w.addFile(&file{place: place{Path: Path{Name: name}}, named: true, stream: r})
}

func (w *walk) addNamed(given string) {
	resolved, info, err := w.source.follow(given)
	named := place{Path{filepath.ToSlash(given), resolved}, resolved}
	switch {
	case err != nil:
		w.findings.Add(unreadable(named.Name, err))
	case info.IsDir():
		w.excludeByOption(resolved)
		w.addFolder(named)
		if i := slices.IndexFunc(w.kustomizations, func(k Kustomization) bool { return k.Resolved == resolved }); i >= 0 {
			w.kustomizations[i].Named = true
		}
	case !w.isExcludedByOption(resolved):
		w.addFile(&file{place: named, named: true, info: info})
	}
}

func (w *walk) addFile(f *file) {
	if seen := w.seenFiles[f.Resolved]; seen != nil {
		seen.named = seen.named || f.named
		return
	}
	w.seenFiles[f.Resolved] = f
	w.files = append(w.files, f)
}

func (w *walk) addFolder(folder place) {
	if w.seenFolders[folder.Resolved] {
		return
	}
	w.seenFolders[folder.Resolved] = true
	entries, err := w.fsys.ReadDir(folder.Resolved)
	if err != nil {
		w.findings.Add(unreadable(folder.Name, err))
	}
	has := func(base string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == base })
	}
	if has("Kptfile") && has(".krmignore") {
		w.excludeByKrmignore(folder)
	}
	if slices.ContainsFunc(KustomizationFiles, func(base string) bool { return has(base) && !w.isExcluded(folder.child(base).location, false) }) {
		w.kustomizations = append(w.kustomizations, Kustomization{Path: folder.Path})
	}
	for _, entry := range entries {
		switch base, child := entry.Name(), folder.child(entry.Name()); {
		case base == outdir.IndexFile && !w.Rendered:
			w.noteRendered(folder.Name, folder.Resolved)
		case isHidden(base) || w.isExcluded(child.location, entry.IsDir()):
		case base == "templates" && has("Chart.yaml"):
			w.skipHelmTemplates(child)
		default:
			w.addEntry(child, entry)
		}
	}
}

func (w *walk) addEntry(found place, entry fs.DirEntry) {
	switch {
	case entry.Type()&fs.ModeSymlink != 0:
		w.addLink(found)
	case entry.IsDir() || HasManifestExtension(found.Name):
		if info, err := entry.Info(); err != nil {
			w.findings.Add(unreadable(found.Name, err))
		} else {
			w.addFound(found, info)
		}
	}
}

func (w *walk) addLink(link place) {
	resolved, info, err := w.source.follow(link.Resolved)
	switch {
	case (err != nil || info.IsDir()) && w.isExcluded(link.location, true):
	case err != nil && isDocumentOrScript(link.Name):
	case err != nil:
		w.findings.Add(finding.New(finding.UnreadableInput, finding.Place{File: link.Name}, "cannot follow the symlink: %v", cause(err)).
			WithFix("restore its target, remove the link, or leave it out with spec.inputs.exclude"))
	case resolved == "." || strings.HasPrefix(link.Resolved, strings.TrimSuffix(resolved, "/")+"/"):
		// A link to a folder above itself is a loop.
	default:
		link.Resolved = resolved
		w.addFound(link, info)
	}
}

// isDocumentOrScript recognises names that are neither a manifest nor a folder of them. A broken link with any other name is reported.
func isDocumentOrScript(name string) bool {
	return slices.Contains([]string{".md", ".txt", ".sh", ".go", ".py", ".tf", ".png", ".svg"}, strings.ToLower(path.Ext(name)))
}

func (w *walk) addFound(found place, info fs.FileInfo) {
	switch {
	case info.IsDir() && !strings.HasPrefix(path.Base(found.Name), "."):
		w.addFolder(found)
	case info.Mode().IsRegular() && HasManifestExtension(found.Name):
		w.addFile(&file{place: found, info: info})
	}
}

func (w *walk) noteRendered(name, resolved string) {
	var written []string
	folder, err := w.fsys.Sub(resolved)
	if err == nil {
		written, err = outdir.Written(folder, ".")
	}
	if err != nil {
		w.findings.Add(unreadable(childName(name, outdir.IndexFile), err))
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

// HasManifestExtension reports whether a file with this name is read when it is found in a folder.
func HasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// isHidden is false for a dot file that may be a manifest, except for macOS's resource forks or Emacs' locks.
func isHidden(base string) bool {
	return strings.HasPrefix(base, ".") && !HasManifestExtension(base) || strings.HasPrefix(base, "._") || strings.HasPrefix(base, ".#")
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
