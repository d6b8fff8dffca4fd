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

// oldTree is the state of the folder before a write.
type oldTree struct {
	disk disk
	// index is the text of the index, or nil.
	index []byte
	// listed is what the index says, sorted.
	listed []string
	// stale are the listed files that are still there and no longer wanted, sorted.
	stale []string
	// staleByFingerprint holds the same files, to find them under another name.
	staleByFingerprint map[fingerprint][]fs.FileInfo
	// staleFolders are above a listed file that is no longer wanted. They are deleted if they end up empty.
	staleFolders map[string]bool
}

func survey(d disk, files []File) (*oldTree, error) {
	old := &oldTree{disk: d, staleByFingerprint: map[fingerprint][]fs.FileInfo{}, staleFolders: map[string]bool{}}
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
		o.staleByFingerprint[fingerprintOf(info)] = append(o.staleByFingerprint[fingerprintOf(info)], info)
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

// isStaleAlias reports whether a wanted file is also a stale file, about to be deleted, under another
// name: through a link, or on a file system that ignores case.
func (o *oldTree) isStaleAlias(info fs.FileInfo) bool {
	return slices.ContainsFunc(o.staleByFingerprint[fingerprintOf(info)], func(stale fs.FileInfo) bool { return os.SameFile(info, stale) })
}

// explain adds to an error the parent of name that is not a folder, if there is one.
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

// fingerprint is equal for all names of one file, and narrows the candidates for os.SameFile.
type fingerprint struct {
	name          string
	size, changed int64
}

func fingerprintOf(info fs.FileInfo) fingerprint {
	return fingerprint{strings.ToLower(info.Name()), info.Size(), info.ModTime().UnixNano()}
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
