package pluginbuild

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/mod/modfile"
)

// requirements is a go.mod and its go.sum.
type requirements struct {
	*modfile.File
	sums []byte
	// dir is what a relative replacement starts from.
	dir string
}

// readRequirements reads the user's go.mod. Without a path there are none.
func readRequirements(path string) (requirements, error) {
	if path == "" {
		return requirements{File: new(modfile.File)}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return requirements{}, err
	}
	var r requirements
	if r.File, err = modfile.Parse(path, text, nil); err != nil {
		return r, err
	}
	if r.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return r, err
	}
	if r.sums, err = os.ReadFile(filepath.Join(r.dir, "go.sum")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return r, err
}

// provider returns the requirement that holds a package, or nil.
func provider(file *modfile.File, path string) (found *modfile.Require) {
	for _, r := range file.Require {
		if within(path, r.Mod.Path) && (found == nil || len(r.Mod.Path) > len(found.Mod.Path)) {
			found = r
		}
	}
	return found
}

// newGoMod returns the build's go.mod: the user's requirements, and the pinned ones for what those leave open.
func newGoMod(language string, plugin outline, own requirements) (*modfile.File, error) {
	pins, err := modfile.Parse("pins", embedded("pins/go.mod"), nil)
	if err != nil {
		return nil, err
	}
	file := new(modfile.File)
	err = file.AddModuleStmt("precast.plugin")
	for _, r := range own.Require {
		if !isSupplied(r.Mod.Path) {
			file.AddNewRequire(r.Mod.Path, r.Mod.Version, r.Indirect)
		}
	}
	for _, x := range own.Exclude {
		err = errors.Join(err, file.AddExclude(x.Mod.Path, x.Mod.Version))
	}
	// The pins are one release of Kubernetes with all that it needs, which would not suit another release.
	whole := provider(own.File, "k8s.io/api") == nil && provider(own.File, "k8s.io/apimachinery") == nil &&
		slices.ContainsFunc(plugin.imports, func(path string) bool { return within(path, "k8s.io") })
	for _, pin := range pins.Require {
		imported := slices.ContainsFunc(plugin.imports, func(path string) bool { return within(path, pin.Mod.Path) })
		if (whole || imported) && provider(own.File, pin.Mod.Path) == nil {
			file.AddNewRequire(pin.Mod.Path, pin.Mod.Version, !imported)
		}
	}
	if whole && version.Lang("go"+pins.Go.Version) == "go"+language {
		language = pins.Go.Version // 1.26 counts as older than 1.26.0.
	}
	return file, errors.Join(err, file.AddGoStmt(language))
}

// addReplacements carries the user's over. A folder is linked into dir, since its own path would end up in the module and its digest.
func addReplacements(file *modfile.File, own requirements, dir string) (err error) {
	for n, r := range own.Replace {
		to := r.New
		if isSupplied(r.Old.Path) {
			continue
		}
		if to.Version == "" {
			if !filepath.IsAbs(to.Path) {
				to.Path = filepath.Join(own.dir, to.Path)
			}
			link := "./replaced-" + strconv.Itoa(n)
			err, to.Path = errors.Join(err, os.Symlink(to.Path, filepath.Join(dir, link))), link
		}
		err = errors.Join(err, file.AddReplace(r.Old.Path, r.Old.Version, to.Path, to.Version))
	}
	return err
}

// unpinned lists, as MODULE VERSION, what the go command chose for the imports that the go.mod had left open.
func unpinned(plugin outline, before *modfile.File, dir string) (modules []string, err error) {
	after, err := readRequirements(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, err
	}
	for _, path := range plugin.imports {
		if chosen := provider(after.File, path); chosen != nil && provider(before, chosen.Mod.Path) == nil {
			modules = append(modules, fmt.Sprint(chosen.Mod.Path, " ", chosen.Mod.Version))
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules), nil
}
