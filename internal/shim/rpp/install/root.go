package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/shim/rpp"
)

// SystemRoot is d8's first choice for plugins.
const SystemRoot = "/opt/deckhouse/lib/deckhouse-cli"

// Root is the absolute path of a folder that holds plugins/ and cache/.
type Root string

// DefaultRoot returns system if it is writable, and otherwise the folder in the user's home. If installed is set, as for commands on
// installed plugins, a read-only system folder is also chosen if it has plugins and the home folder has none.
func DefaultRoot(system string, installed bool) (Root, error) {
	system, err := filepath.Abs(system)
	if err != nil || isWritable(system) {
		return Root(system), err
	}
	home, err := homeFolder()
	homeHasPlugins := home != "" && Root(home).hasPlugins()
	if installed && !homeHasPlugins && Root(system).hasPlugins() {
		return Root(system), nil
	}
	return Root(home), err
}

func homeFolder() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(home, ".deckhouse-cli"))
}

// isWritable tests dir, or its nearest existing ancestor, by creating and removing a temporary folder.
func isWritable(dir string) bool {
	probe, err := os.MkdirTemp(dir, ".probe")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return isWritable(parent)
	}
	return err == nil && os.Remove(probe) == nil
}

func (r Root) hasPlugins() bool {
	installed, _ := r.List()
	return len(installed) > 0
}

func (r Root) folder(name string) string  { return filepath.Join(string(r), "plugins", name) }
func (r Root) current(name string) string { return filepath.Join(r.folder(name), "current") }

func (r Root) binary(name string, version Version) string {
	return filepath.Join(r.folder(name), fmt.Sprintf("v%d", version.number.Major()), name)
}

func (r Root) contract(name string) string {
	return filepath.Join(string(r), "cache", "contracts", name+".json")
}

// Installed is a plugin on disk. Its version is unknown unless its cached contract matches the binary that "current" links to.
type Installed struct {
	Name        string
	Version     Version
	Description string

	contract Contract
}

// Find returns a plugin whose current link leads to a file.
func (r Root) Find(name string) (Installed, bool) {
	if !exists(r.current(name)) {
		return Installed{}, false
	}
	document, _ := os.ReadFile(r.contract(name))
	contract, _ := parseContract(document)
	version, _ := ParseVersion(contract.Version)
	if version.Known() && !sameFile(os.Stat, r.current(name), r.binary(name, version)) {
		version = Version{} // An install was killed between writing the contract and switching the link.
	}
	return Installed{name, version, rpp.Printable(contract.Description), contract}, true
}

func (i Installed) needs() needs { return i.contract.Requirements.Plugins }

// List returns the installed plugins, by name.
func (r Root) List() ([]Installed, error) {
	entries, err := os.ReadDir(r.folder(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var installed []Installed
	for _, entry := range entries {
		if _, err := rpp.Plugin(entry.Name()); err != nil {
			continue
		}
		if plugin, ok := r.Find(entry.Name()); ok {
			installed = append(installed, plugin)
		}
	}
	return installed, nil
}

// Names returns the installed plugins, each after those it needs, so that an update sees their new versions.
func (r Root) Names() ([]string, error) {
	installed, err := r.List()
	var names []string
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if i := indexOf(installed, name); i >= 0 && !seen[name] {
			seen[name] = true
			for _, want := range installed[i].needs().all() {
				visit(want.Name)
			}
			names = append(names, name)
		}
	}
	for _, plugin := range installed {
		visit(plugin.Name)
	}
	return names, err
}

func indexOf(plugins []Installed, name string) int {
	return slices.IndexFunc(plugins, func(plugin Installed) bool { return plugin.Name == name })
}
