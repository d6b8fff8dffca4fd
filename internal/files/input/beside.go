package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"precast.dev/precast/internal/model/object"
)

// maxBesideBytes limits a file that an input names.
const maxBesideBytes = 64 << 20

var errNotBeside = errors.New("it must be a relative path that stays within the folder of the file that names it")

// Beside reads a file that one of the source's objects names. It must be in or below that object's
// folder, so that a render on a shared server reads nothing but its own repository.
func (s Source) Beside(o *object.Object, name string) ([]byte, error) {
	if !filepath.IsLocal(name) {
		return nil, errNotBeside
	}
	if s.FS != nil {
		resolved, err := virtual{s.FS}.resolve(path.Join(path.Dir(o.File), name))
		if err != nil {
			return nil, err
		}
		return readRegular(s.FS, resolved)
	}
	root, err := os.OpenRoot(filepath.Dir(o.File))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readRegular(root.FS(), path.Clean(name))
}

func readRegular(fsys fs.FS, name string) ([]byte, error) {
	switch info, err := fs.Stat(fsys, name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxBesideBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxBesideBytes>>20)
	}
	return fs.ReadFile(fsys, name)
}
