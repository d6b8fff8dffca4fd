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

	"precast.dev/precast/internal/files/input"
)

// Open returns paths as they are at a Git ref. They are paths on disk within one repository, and need no longer exist.
// The source's file system is the whole repository. Paths that the ref lacks are returned apart, as they were given.
func Open(ref string, paths []string) (source input.Source, absent []string, err error) {
	repo, roots, err := locateAll(paths)
	if err != nil {
		return source, nil, err
	}
	commit, err := repo.commit(ref)
	if err != nil {
		return source, nil, err
	}
	fsys, err := repo.open(commit)
	if err != nil {
		return source, nil, err
	}
	source = input.Source{FS: fsys, WorkDir: repo.workDir()}
	for i, root := range roots {
		resolved, err := fsys.resolve(root)
		if errors.Is(err, fs.ErrNotExist) {
			absent = append(absent, paths[i])
			continue
		} else if err == nil {
			err = fsys.fetch(fsys.likelyRead(resolved))
		}
		if err != nil {
			return source, nil, fmt.Errorf("%s at %s: %w", paths[i], ref, err)
		}
		source.Paths = append(source.Paths, root)
	}
	return source, absent, nil
}

func locateAll(paths []string) (repo repository, roots []string, err error) {
	for _, path := range paths {
		found, root, err := locate(path)
		if err != nil {
			return "", nil, err
		}
		if repo != "" && found != repo {
			return "", nil, fmt.Errorf("%s and %s are in different Git repositories; %s", paths[0], path, compareFolders)
		}
		repo, roots = found, append(roots, root)
	}
	return repo, roots, nil
}

// workDir returns the working directory within the repository. If it is outside, the result is "..", which no path is below.
func (r repository) workDir() string {
	if here, err := absolutePath("."); err == nil {
		if relative, inside := within(string(r), here); inside {
			return filepath.ToSlash(relative)
		}
	}
	return ".."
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
