package input

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// filesystem is what a walk needs of the disk or of an fs.FS.
type filesystem interface {
	fs.StatFS
	fs.ReadDirFS
	fs.SubFS
	// resolve returns the one slash path, free of symlinks, that all names of a file share.
	resolve(name string) (string, error)
}

// disk takes any path that the operating system does.
type disk struct{}

func (disk) Open(name string) (fs.File, error)          { return os.Open(name) } //nolint:gosec // Users name their inputs.
func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (disk) Sub(dir string) (fs.FS, error)              { return os.DirFS(dir), nil }

func (disk) resolve(name string) (string, error) {
	if _, err := os.Stat(name); err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		return filepath.ToSlash(name), nil //nolint:nilerr // The /dev/fd link of a pipe opens, but names no file.
	}
	if filepath.IsAbs(resolved) {
		return filepath.ToSlash(resolved), nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.ToSlash(filepath.Join(here, resolved)), err
}

// virtual follows the symlinks of an fs.FS itself, as not every one does.
type virtual struct{ fs.FS }

func (v virtual) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(v.FS, name) }
func (v virtual) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(v.FS, name) }
func (v virtual) Sub(dir string) (fs.FS, error)              { return fs.Sub(v.FS, dir) }

// ErrLeavesTree is the error for a path or symlink that leads out of an fs.FS.
var ErrLeavesTree = errors.New("it leads out of the tree")

func (v virtual) resolve(name string) (string, error) {
	return ResolveLinks(name, func(name string) (string, error) {
		if info, err := fs.Lstat(v.FS, name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return "", err
		}
		return fs.ReadLink(v.FS, name)
	})
}

// ResolveLinks follows the symlinks in a relative slash path. readLink returns a link's target, or "" for a file or folder.
func ResolveLinks(name string, readLink func(name string) (string, error)) (string, error) {
	const maxLinks = 40
	resolved, links := ".", 0
	for rest := name; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, step)
		if next == ".." {
			return "", ErrLeavesTree
		}
		switch target, err := readLink(next); {
		case err != nil:
			return "", err
		case target == "":
			resolved = next
		case links == maxLinks:
			return "", errors.New("too many levels of symbolic links")
		case path.IsAbs(target):
			return "", ErrLeavesTree
		default:
			rest, links = target+"/"+rest, links+1
		}
	}
	return resolved, nil
}
