package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/shim/rpp"
)

// Remove deletes every major version of a plugin and its contract, even after an interrupted install. If the
// plugin's folder is a symlink, only the link is removed: its target belongs to the user.
func (p *Plugins) Remove(name string) error {
	if _, err := rpp.Plugin(name); err != nil {
		return err
	}
	folder := p.Root.folder(name)
	info, err := os.Lstat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return p.notInstalled(name)
	case err != nil:
		return err
	case !info.IsDir():
		return removeAll(folder, p.Root.contract(name))
	}
	unlock, err := lock(folder)
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	paths := []string{p.Root.current(name), p.Root.contract(name)}
	for _, entry := range entries {
		if entry.Name() != lockName {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return removeAll(paths...)
}

func removeAll(paths ...string) error {
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// WarnOfDependents warns about each installed plugin that requires one of the named plugins, if that one is no longer installed.
func (p *Plugins) WarnOfDependents(names []string) {
	remaining, _ := p.Root.List()
	for _, plugin := range remaining {
		for _, want := range plugin.needs().Mandatory {
			if slices.Contains(names, want.Name) && indexOf(remaining, want.Name) < 0 && !isBuiltIn(want.Name) {
				p.Source.warn("the installed plugin %s needs %s", plugin.Name, want)
			}
		}
	}
}
