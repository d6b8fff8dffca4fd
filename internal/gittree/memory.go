package gittree

import (
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"testing/fstest"
)

// memory is a MapFS with an index, since MapFS scans every file to list or stat one folder.
type memory struct {
	fstest.MapFS
	children map[string][]string
}

func (s *selection) load() (fs.FS, error) {
	files := fstest.MapFS{}
	var names, ids []string
	for name := range s.chosen {
		switch e := s.entries[name]; e.mode {
		case modeFolder:
			files[name] = &fstest.MapFile{Mode: fs.ModeDir | 0o555}
		case modeLink:
			files[name] = &fstest.MapFile{Mode: fs.ModeSymlink | 0o777, Data: []byte(s.targets[name])}
		default:
			names, ids = append(names, name), append(ids, e.id)
		}
	}
	contents, err := s.repo.blobs(ids)
	for i, content := range contents {
		files[names[i]] = &fstest.MapFile{Mode: 0o444, Data: content}
	}
	delete(files, ".") // MapFS makes its own.
	return memory{files, childrenOf(maps.Keys(files))}, err
}

// childrenOf returns the sorted paths in each folder.
func childrenOf(names iter.Seq[string]) map[string][]string {
	children := map[string][]string{}
	for _, name := range slices.Sorted(names) {
		if name != "." {
			children[path.Dir(name)] = append(children[path.Dir(name)], name)
		}
	}
	return children
}

func (m memory) Stat(name string) (fs.FileInfo, error) {
	if m.children[name] != nil {
		return m.Lstat(name)
	}
	return m.MapFS.Stat(name)
}

func (m memory) ReadDir(name string) ([]fs.DirEntry, error) {
	if m.children[name] == nil {
		return m.MapFS.ReadDir(name)
	}
	var entries []fs.DirEntry
	for _, child := range m.children[name] {
		info, err := m.Lstat(child)
		if err != nil {
			return nil, err
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, nil
}
