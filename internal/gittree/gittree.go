// Package gittree reads a file or folder as it is at a Git ref.
//
// It runs only git's plumbing for reading objects, so it never touches the work tree or the
// index, and neither export-ignore nor filters hide or alter a file.
package gittree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Open returns the state of path at ref, for input.FS. The path is one on disk, and need no longer exist.
// fsys starts at the top of the path's repository, and root is the path within it. It holds root, the
// manifests, render indexes and WebAssembly modules below it, and what their symlinks lead to; other files are left out.
//
// The error is fs.ErrNotExist only if the ref is known and lacks the path.
func Open(ref, path string) (fsys fs.FS, root string, err error) {
	repo, root, err := locate(path)
	if err != nil {
		return nil, "", err
	}
	commit, err := repo.commit(ref)
	if err != nil {
		return nil, "", err
	}
	if fsys, err = repo.snapshot(commit, root); err != nil {
		return nil, "", fmt.Errorf("%s at %s: %w", path, ref, err)
	}
	return fsys, root, nil
}

// locate returns the repository of a path, and the slash path within it.
func locate(path string) (repository, string, error) {
	absolute, err := absolutePath(path)
	if err != nil {
		return "", "", err
	}
	top, err := topOf(absolute)
	if err != nil {
		// A symlink that is in no repository may lead into one.
		if target, linkErr := filepath.EvalSymlinks(absolute); linkErr == nil && target != absolute {
			return locate(target)
		}
		return "", "", fmt.Errorf("cannot find the Git repository of %s: %w", path, err)
	}
	root, inside := within(top, absolute)
	if !inside {
		return "", "", fmt.Errorf("%s is outside the Git repository %s", path, top)
	}
	return repository(top), filepath.ToSlash(root), nil
}

// absolutePath starts from the real working directory, where ".." means what it does to the system.
func absolutePath(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return "", errors.New("cannot find the working directory: " + err.Error())
	}
	return filepath.Join(here, path), nil
}

func topOf(path string) (string, error) {
	for path != filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			break
		}
		path = filepath.Dir(path)
	}
	out, err := repository(path).git("", "rev-parse", "--show-toplevel")
	return filepath.FromSlash(strings.TrimSuffix(string(out), "\n")), err
}

// within follows symlinks on disk only until path enters top. From there, those at the ref count.
func within(top, path string) (string, bool) {
	if parent := filepath.Dir(path); parent != path {
		if relative, inside := within(top, parent); inside {
			return filepath.Join(relative, filepath.Base(path)), true
		}
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	relative, err := filepath.Rel(top, resolved)
	return relative, err == nil && filepath.IsLocal(relative)
}
