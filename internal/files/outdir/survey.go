package outdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// oldTree is what a write finds.
type oldTree struct {
	disk disk
	// index is the text of the index, or nil.
	index []byte
	// listed is what the index says, sorted.
	listed []string
	// stale are the listed files that are still there and no longer wanted, sorted.
	stale []string
	// staleByLook holds the same files, to find them under another name.
	staleByLook map[look][]fs.FileInfo
	// staleFolders are above a listed file that is no longer wanted. They go if they end up empty.
	staleFolders map[string]bool
}

func survey(d disk, files []File) (*oldTree, error) {
	old := &oldTree{disk: d, staleByLook: map[look][]fs.FileInfo{}, staleFolders: map[string]bool{}}
	var err error
	if old.index, err = d.ReadFile(IndexFile); isAbsent(err) {
		return old, nil
	} else if err != nil {
		return nil, err
	}
	if old.listed, err = parseIndex(IndexFile, old.index); err != nil {
		return nil, err
	}
	wanted := make(map[string]bool, len(files))
	for _, file := range files {
		wanted[file.Path] = true
	}
	for _, name := range old.listed {
		if wanted[name] {
			continue
		}
		if err := old.addStale(name); err != nil {
			return nil, err
		}
	}
	return old, nil
}

func (o *oldTree) addStale(name string) error {
	for folder := range parents(name) {
		o.staleFolders[folder] = true
	}
	info, err := o.disk.Lstat(name)
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return o.explain(name, err)
	}
	// Anything else is the user's, since precast writes only regular files.
	if info.Mode().IsRegular() {
		o.stale = append(o.stale, name)
		o.staleByLook[lookOf(info)] = append(o.staleByLook[lookOf(info)], info)
	}
	return nil
}

// action is what a wanted file needs.
type action int

const (
	keep action = iota
	create
	replace
)

func (o *oldTree) actionFor(name string, content []byte) (action, error) {
	info, err := o.disk.Lstat(name)
	switch {
	case errors.Is(err, syscall.ENOTDIR) && o.isBelowStale(name), errors.Is(err, fs.ErrNotExist):
		return create, nil
	case err != nil:
		return keep, o.explain(name, err)
	case info.IsDir() && o.staleFolders[name]:
		return create, nil
	case !info.Mode().IsRegular():
		return keep, inTheWay(name, info)
	case o.isStaleAlias(info):
		if contains(o.listed, name) {
			return replace, nil
		}
		return create, nil
	}
	if info.Size() == int64(len(content)) {
		if present, err := o.disk.ReadFile(name); err != nil || bytes.Equal(present, content) {
			return keep, err
		}
	}
	if !contains(o.listed, name) {
		return keep, fmt.Errorf("%s is not listed in %s, so precast did not write it: move it away, or render into another folder", name, IndexFile)
	}
	return replace, nil
}

func (o *oldTree) isBelowStale(name string) bool {
	for folder := range parents(name) {
		if contains(o.stale, folder) {
			return true
		}
	}
	return false
}

// isStaleAlias reports whether a wanted file is about to go under another
// name: through a link, or on a file system that ignores case.
func (o *oldTree) isStaleAlias(info fs.FileInfo) bool {
	return slices.ContainsFunc(o.staleByLook[lookOf(info)], func(stale fs.FileInfo) bool { return os.SameFile(info, stale) })
}

// explain names the parent that keeps name out of reach, if one does.
func (o *oldTree) explain(name string, cause error) error {
	for folder := range parents(name) {
		if info, err := o.disk.Lstat(folder); err == nil && !info.IsDir() {
			return fmt.Errorf("%w (%w)", inTheWay(folder, info), cause)
		}
	}
	return cause
}

func inTheWay(name string, info fs.FileInfo) error {
	what := "file"
	if info.IsDir() {
		what = "folder"
	} else if info.Mode()&fs.ModeSymlink != 0 {
		what = "symbolic link"
	}
	return fmt.Errorf("the %s %s is in the way: move it away, or render into another folder", what, name)
}

// look is what all names of one file have in common.
type look struct {
	name          string
	size, changed int64
}

func lookOf(info fs.FileInfo) look {
	return look{strings.ToLower(info.Name()), info.Size(), info.ModTime().UnixNano()}
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
