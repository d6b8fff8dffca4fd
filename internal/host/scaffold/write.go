package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Write creates all of the plan's files or none. It replaces nothing.
func (p *Plan) Write() error {
	var taken []string
	for _, file := range p.Files {
		if exists(p.path(file.Path)) {
			taken = append(taken, p.path(file.Path))
		}
	}
	if len(taken) > 0 {
		return errTaken(taken...)
	}
	var made creations
	for _, file := range p.Files {
		if err := made.file(p.path(file.Path), file.Content); err != nil {
			if undoErr := made.undo(); undoErr != nil {
				return errors.Join(err, undoErr)
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

func errTaken(paths ...string) error {
	return fmt.Errorf("nothing was written, so as not to replace %s; use an empty folder and copy what you need", strings.Join(paths, ", "))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// creations lists the files and folders that a write has made, in order.
type creations []string

func (c *creations) file(path string, content []byte) error {
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // The user's own file, under the user's umask.
	if err != nil {
		return err
	}
	*c = append(*c, path)
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

func (c *creations) folder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil { //nolint:gosec // As for files.
		return err
	}
	*c = append(*c, path)
	return nil
}

func (c *creations) undo() (err error) {
	for _, path := range slices.Backward(*c) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
