package input

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// Path is a file or folder of a Source.
type Path struct {
	// Name is the path as the user would write it.
	Name string
	// Resolved is the one slash path, free of symlinks, that all names of the file share.
	Resolved string
}

// Kustomization is a folder with a kustomization file.
type Kustomization struct {
	Path
	// Named is false for a folder that was only found in another.
	Named bool
}

// KustomizationFiles are the names that kustomize looks for in a folder.
var KustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Listing is the files of a Source that are to be read, before they are parsed.
type Listing struct {
	walk *walk
	// configs are those whose inputs.exclude applies, the outermost first.
	configs []config
	skipped []string
}

// List finds the files of the source, without those that an option, a RenderConfig or a .krmignore excludes.
func (s Source) List(opts Options) *Listing {
	l := &Listing{walk: newWalk(s, opts)}
	l.walk.addPaths()
	for _, c := range l.walk.findConfigs() {
		if slices.ContainsFunc(l.walk.files, func(f *file) bool { return f.location == c.location }) {
			if l.configs = append(l.configs, c); len(c.patterns()) > 0 {
				l.walkAgain()
			}
		}
	}
	return l
}

// walkAgain applies new exclusions. Filtering the last walk would lose a file that a symlink also leads to.
func (l *Listing) walkAgain() {
	last := l.walk
	l.walk = newWalk(last.source, last.Options)
	for _, c := range l.configs {
		l.walk.excludeByConfig(c)
	}
	for _, folder := range l.skipped {
		l.walk.seenFolders[folder] = true
	}
	l.walk.addPaths()
	for _, f := range l.walk.files {
		if loaded := last.seenFiles[f.Resolved]; loaded != nil {
			f.data, f.mayHoldConfig = loaded.data, loaded.mayHoldConfig
		}
	}
}

// Config returns the outermost RenderConfig that has input settings, or nil.
func (l *Listing) Config() *object.Object {
	if len(l.configs) == 0 {
		return nil
	}
	return l.configs[0].Object
}

// ConfigFilesIn returns the files of a folder, and not of those below it, that may hold a RenderConfig.
func (l *Listing) ConfigFilesIn(folder Path) []Path {
	var files []Path
	for _, f := range l.walk.files {
		if f.mayHoldConfig && path.Dir(f.Name) == path.Clean(folder.Name) {
			files = append(files, f.Path)
		}
	}
	return files
}

// Kustomizations returns the folders that have a kustomization file.
func (l *Listing) Kustomizations() []Kustomization { return l.walk.kustomizations }

// Skip leaves out folders, by their resolved paths, with all that is below them.
func (l *Listing) Skip(folders []string) {
	l.skipped = append(l.skipped, folders...)
	l.walkAgain()
}

// Read parses the files. It can be called once.
func (l *Listing) Read() ([]*object.Object, finding.List) { return l.walk.read() }

// Follow returns the file or folder that a relative slash path names, starting from a folder.
func (s Source) Follow(folder Path, relative string) (Path, fs.FileInfo, error) {
	resolved, info, err := s.follow(path.Join(folder.Resolved, relative))
	return Path{Name: path.Join(folder.Name, relative), Resolved: resolved}, info, cause(err)
}

func (s Source) follow(name string) (string, fs.FileInfo, error) {
	resolved, err := s.filesystem().resolve(name)
	if err != nil {
		return "", nil, err
	}
	info, err := s.filesystem().Stat(resolved)
	return resolved, info, err
}

// ReadFile returns the bytes of a regular file of moderate size.
func (s Source) ReadFile(name string) ([]byte, error) { return readRegular(s.filesystem(), name) }

// ReadText returns the text of such a file as UTF-8, without a byte order mark or carriage returns.
func (s Source) ReadText(name string) ([]byte, error) {
	data, err := s.ReadFile(name)
	if err != nil {
		return nil, err
	}
	text, problem := decodeText(data)
	if problem != nil {
		return nil, errors.New(problem.Message)
	}
	return text, nil
}

// ReadFiles parses files that must hold manifests, each once.
func (s Source) ReadFiles(files []Path, opts Options) ([]*object.Object, finding.List) {
	w := newWalk(s, opts)
	for _, f := range files {
		if info, err := w.fsys.Stat(f.Resolved); err != nil {
			w.findings.Add(unreadable(f.Name, err))
		} else {
			w.addFile(&file{place: place{Path: f}, named: true, info: info})
		}
	}
	return w.read()
}

func (w *walk) addPaths() {
	if len(w.Exclude) > 0 {
		if here, _, err := w.source.follow(cmp.Or(w.source.WorkDir, ".")); err == nil {
			w.fromWorkDir = w.excludeByOption(here)
		}
	}
	for _, name := range w.source.Paths {
		if name == "-" {
			w.addStream(StdinName, w.source.Stdin)
		} else {
			w.addNamed(name)
		}
	}
}
