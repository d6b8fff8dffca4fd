// Package outdir writes the folder of `precast render -o DIR`, which it shares with the user's own files.
//
// A write first stages all that changes in a dot folder, then renames it into place,
// and renames it back on a failure. The index lists a file from before it appears
// until after it is gone, so the next write clears up after one that was killed.
package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// File is one file of a tree.
type File struct {
	// Path is relative to the tree, with slashes.
	Path string
	// Content is called once, possibly while that of other files is.
	Content func() []byte
}

// disk is the part of os.Root in use, which keeps every access inside the tree.
type disk interface {
	Lstat(name string) (fs.FileInfo, error)
	Open(name string) (*os.File, error)
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte, perm fs.FileMode) error
	Mkdir(name string, perm fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// The umask narrows these.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// Write makes files the only ones of precast's in dir. It leaves other files alone, and refuses
// to overwrite one unless it already has the right content. On a failure, dir is as it was.
//
// It waits for any other write to the folder to end. SIGINT and SIGTERM make it
// return an error, and leave either the old tree or the new one.
func Write(dir string, files []File) error {
	return Update(dir, func() ([]File, error) { return files, nil })
}

// Update is Write for files that depend on what dir holds: list is called with the folder locked.
func Update(dir string, list func() ([]File, error)) error {
	err := updateFolder(dir, list)
	if err != nil && !errors.Is(err, errInterruptedLate) {
		return fmt.Errorf("cannot write %s: %w", dir, err)
	}
	return err
}

var (
	errInterrupted     = errors.New("interrupted; the folder is as it was")
	errInterruptedLate = errors.New("interrupted, but the new tree is complete")
)

func updateFolder(dir string, list func() ([]File, error)) (err error) {
	made := missingFolders(dir)
	defer func() {
		if err != nil {
			for _, folder := range made {
				_ = os.Remove(folder) // It may never have been made.
			}
		}
	}()
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	held, err := lock(root)
	if err != nil {
		return fmt.Errorf("locking the folder: %w", err)
	}
	defer held.Close()
	files, err := list()
	if err != nil {
		return err
	}
	if err := checkFiles(files); err != nil {
		return err
	}
	return writeCatchingSignals(root, files)
}

func writeCatchingSignals(d disk, files []File) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	err := write(d, files, func() bool { return len(signals) > 0 })
	signal.Stop(signals)
	if err == nil && len(signals) > 0 {
		return errInterruptedLate // The caller must not go on to its next folder.
	}
	return err
}

// missingFolders returns dir and its parents as far as they do not exist, deepest first.
func missingFolders(dir string) []string {
	var missing []string
	for dir = filepath.Clean(dir); !slices.Contains(missing, dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

func write(d disk, files []File, interrupted func() bool) error {
	old, err := survey(d, files)
	if err != nil {
		return err
	}
	t, err := begin(d)
	if err != nil {
		return t.rollBack(err)
	}
	if err := t.update(old, files, interrupted); err != nil {
		return t.rollBack(err)
	}
	_ = d.RemoveAll(stagingFolder) // The tree is right, and the next write tries again.
	return nil
}

// checkFiles refuses a tree that could not be checked out on every system.
func checkFiles(files []File) error {
	taken := make(map[string]string, len(files))
	for _, file := range files {
		if err := checkPath(file.Path); err != nil {
			return err
		}
		folded := strings.ToLower(file.Path)
		if other, found := taken[folded]; found {
			return fmt.Errorf("%s and %s would be the same file: rename one of the objects", other, file.Path)
		}
		taken[folded] = file.Path
	}
	for _, file := range files {
		for folder := range parents(strings.ToLower(file.Path)) {
			if other, found := taken[folder]; found {
				return fmt.Errorf("%s would be both a file and a folder of %s", other, file.Path)
			}
		}
	}
	return nil
}

// parents iterates over the folders above a path, deepest first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if !yield(folder) {
				return
			}
		}
	}
}
