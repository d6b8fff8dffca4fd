package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// isFolder is false for a path that does not exist, and fails for any other that is no folder.
func isFolder(dir string) (bool, error) {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is a file; name a folder", dir)
	}
	return err == nil, err
}

// readFolder returns the objects that the user keeps in dir, which need not exist. Their files are relative to it.
func readFolder(dir string) ([]*object.Object, finding.List, error) {
	if found, err := isFolder(dir); !found {
		return nil, nil, err
	}
	objects, findings := input.Paths([]string{notAnOption(dir)}, nil, input.Options{})
	var kept []*object.Object
	for _, o := range slices.DeleteFunc(objects, registry.IsGenerated) {
		relative, err := filepath.Rel(dir, o.File)
		if err != nil {
			return nil, nil, err
		}
		moved := *o
		moved.File = filepath.ToSlash(relative)
		kept = append(kept, &moved)
	}
	return kept, findings, nil
}

// checkReadable refuses to guess: a file that cannot be read may hold a RenderConfig.
func checkReadable(dir string, findings finding.List) error {
	for _, f := range findings {
		if f.Severity == finding.Error {
			return fmt.Errorf("nothing was written: %s: %s; to see every such error, run: precast render %s", f.Position(), f.Message, argument(dir))
		}
	}
	return nil
}

func onlyConfig(objects []*object.Object) (config *object.Object, err error) {
	for _, o := range objects {
		if !o.Is(schemas.Group, schemas.KindRenderConfig) {
			continue
		}
		if config != nil {
			return nil, fmt.Errorf("nothing was written: %s and %s each hold a RenderConfig; name the folder of one fleet", config.File, o.File)
		}
		config = o
	}
	return config, nil
}

// placeInRepository returns the top of the Git repository that holds dir, and the slash path from there.
// A folder in no repository is its own top.
func placeInRepository(dir string) (top, path string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", err
	}
	for top = dir; !exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return dir, ".", nil
		}
	}
	path, err = filepath.Rel(top, dir)
	return top, filepath.ToSlash(path), err
}
