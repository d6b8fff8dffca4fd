package gittree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"testing/fstest"

	"precast.dev/precast/internal/files/input"
)

const compareFolders = "check out both states and compare the two folders"

// commitFS is the files of one commit. It reads a file from Git when it is first asked for,
// since a kustomization may name any file of the repository.
type commitFS struct {
	repo    repository
	entries map[string]entry
	// children holds the sorted paths in each folder.
	children map[string][]string

	lock sync.Mutex
	// blobs holds the content of files and the targets of symlinks, by path.
	blobs map[string][]byte
}

func (r repository) open(commit string) (*commitFS, error) {
	entries, err := r.list(commit)
	c := &commitFS{repo: r, entries: entries, children: map[string][]string{}, blobs: map[string][]byte{}}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if name != "." {
			c.children[path.Dir(name)] = append(c.children[path.Dir(name)], name)
		}
	}
	return c, err
}

// likelyRead returns the manifests and symlinks at or below a path.
func (c *commitFS) likelyRead(name string) []string {
	if c.entries[name].mode == modeLink || !c.entries[name].isFolder() && input.HasManifestExtension(name) {
		return []string{name}
	}
	var names []string
	for _, child := range c.children[name] {
		names = append(names, c.likelyRead(child)...)
	}
	return names
}

// fetch reads blobs in one run of git.
func (c *commitFS) fetch(names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return c.blobs[name] != nil })
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = c.entries[name].id
	}
	contents, err := c.repo.blobs(ids)
	for i, content := range contents {
		c.blobs[names[i]] = content
	}
	return err
}

// blob reads a file together with the manifests beside and below it, which are likely to be next.
func (c *commitFS) blob(name string) ([]byte, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.blobs[name] == nil && path.Dir(name) != "." {
		_ = c.fetch(c.likelyRead(path.Dir(name))) // A partial clone may lack one that is never needed.
	}
	err := c.fetch([]string{name})
	return c.blobs[name], err
}

// resolve follows the symlinks in a path.
func (c *commitFS) resolve(name string) (string, error) {
	link := name
	resolved, err := input.ResolveLinks(name, func(step string) (string, error) {
		switch e, found := c.entries[step]; {
		case !found:
			return "", fs.ErrNotExist
		case e.mode == modeSubmodule:
			return "", fmt.Errorf("%s is a submodule, whose files are in another repository; leave it out with --exclude, or %s", step, compareFolders)
		case e.mode != modeLink:
			return "", nil
		}
		target, err := c.blob(step)
		link = step
		return string(target), err
	})
	if errors.Is(err, input.ErrLeavesTree) {
		err = fmt.Errorf("the symlink %s leads out of the repository; give it a relative target within it, or %s", link, compareFolders)
	}
	return resolved, err
}

// locate returns the entry that a name stands for. The last step of the name is not followed, unless it is asked for.
func (c *commitFS) locate(name string, followsLast bool) (resolved string, err error) {
	switch {
	case !fs.ValidPath(name):
		err = fs.ErrInvalid
	case followsLast:
		resolved, err = c.resolve(name)
	default:
		resolved, err = c.resolve(path.Dir(name))
		if resolved = path.Join(resolved, path.Base(name)); err == nil && c.entries[resolved].mode == "" {
			err = fs.ErrNotExist
		}
	}
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return resolved, nil
}

// file returns a MapFS that holds only this file, under its base name, so that MapFS implements Open, Lstat and ReadLink.
func (c *commitFS) file(name string, followsLast bool) (fstest.MapFS, error) {
	resolved, err := c.locate(name, followsLast)
	if err != nil {
		return nil, err
	}
	file := &fstest.MapFile{Mode: c.entries[resolved].fileMode()}
	if !file.Mode.IsDir() {
		file.Data, err = c.blob(resolved)
	}
	return fstest.MapFS{path.Base(name): file}, err
}

// Open opens a file. A folder is read with ReadDir.
func (c *commitFS) Open(name string) (fs.File, error) {
	one, err := c.file(name, true)
	if err != nil {
		return nil, err
	}
	return one.Open(path.Base(name))
}

// Stat describes what a name leads to.
func (c *commitFS) Stat(name string) (fs.FileInfo, error) { return c.stat(name, true) }

// Lstat describes a name itself.
func (c *commitFS) Lstat(name string) (fs.FileInfo, error) { return c.stat(name, false) }

func (c *commitFS) stat(name string, followsLast bool) (fs.FileInfo, error) {
	one, err := c.file(name, followsLast)
	if err != nil {
		return nil, err
	}
	return one.Lstat(path.Base(name))
}

// ReadLink returns the target of a symlink.
func (c *commitFS) ReadLink(name string) (string, error) {
	one, err := c.file(name, false)
	if err != nil {
		return "", err
	}
	return one.ReadLink(path.Base(name))
}

// ReadDir lists a folder without reading its files.
func (c *commitFS) ReadDir(name string) ([]fs.DirEntry, error) {
	resolved, err := c.locate(name, true)
	var entries []fs.DirEntry
	for _, child := range c.children[resolved] {
		entries = append(entries, dirEntry{c, child})
	}
	return entries, err
}

type dirEntry struct {
	fsys *commitFS
	path string
}

func (e dirEntry) Name() string               { return path.Base(e.path) }
func (e dirEntry) IsDir() bool                { return e.Type().IsDir() }
func (e dirEntry) Type() fs.FileMode          { return e.fsys.entries[e.path].fileMode().Type() }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.fsys.Lstat(e.path) }
