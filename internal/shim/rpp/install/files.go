package install

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// staged returns the temporary name for a path's new content. The suffix is unusual because the folder may hold the user's own files.
func staged(path string) string { return path + ".precast-staged" }

// preparePath creates the parent folder and removes what an interrupted install left at path, so that nothing is written through an old symlink.
func preparePath(path string) error {
	_ = os.Remove(path)
	return os.MkdirAll(filepath.Dir(path), 0o755)
}

func create(path string, mode fs.FileMode) (*os.File, error) {
	if err := preparePath(path); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
}

func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := create(path, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

func writeLink(path, destination string) error {
	if err := preparePath(path); err != nil {
		return err
	}
	return os.Symlink(destination, path)
}

// discard removes what is still staged for the paths.
func discard(paths ...string) {
	for _, path := range paths {
		_ = os.Remove(staged(path))
	}
}

// removeIfEmpty removes an empty folder, but never a symlink to one.
func removeIfEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir)
	}
}

// swap replaces a path with its staged content. If keepAs is set, the previous file is kept under that name.
type swap struct{ path, keepAs string }

// unusedBackupName returns PATH.old, or a numbered name where an earlier file has that one.
func unusedBackupName(path string) string {
	name := path + ".old"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s.old.%d", path, n)
	}
}

// commit performs the swaps in order, and rolls all of them back if one fails.
func commit(swaps ...swap) error {
	if len(swaps) == 0 {
		return nil
	}
	path, old := swaps[0].path, cmp.Or(swaps[0].keepAs, swaps[0].path+".old")
	existed, err := backUp(path, old)
	if err != nil {
		return err
	}
	if err = os.Rename(staged(path), path); err == nil {
		err = commit(swaps[1:]...)
	}
	switch {
	case err == nil && swaps[0].keepAs != "":
		return nil
	case err != nil && !existed:
		_ = os.Remove(path)
		return err
	case err != nil:
		if undo := os.Rename(old, path); undo != nil {
			return fmt.Errorf("%w; the previous file is left at %s: %w", err, old, undo)
		}
	}
	_ = os.Remove(old)
	return err
}

// backUp makes a file available as old too. If the file system has no hard links it renames the file, so path is briefly missing.
func backUp(path, old string) (existed bool, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case info.IsDir():
		return false, fmt.Errorf("%s is a folder: move it away", path)
	}
	if destination, err := os.Readlink(path); err == nil {
		return true, writeLink(old, destination)
	}
	_ = os.Remove(old)
	if os.Link(path, old) == nil {
		return true, nil
	}
	return true, os.Rename(path, old)
}

// exists reports whether path exists, following symlinks.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(stat func(string) (fs.FileInfo, error), a, b string) bool {
	first, errA := stat(a)
	second, errB := stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
