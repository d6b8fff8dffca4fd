package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"precast.dev/precast/internal/shim/rpp"
)

// SystemRoot is d8's first choice for plugins.
const SystemRoot = "/opt/deckhouse/lib/deckhouse-cli"

// Root is the absolute path of a folder that holds plugins/ and cache/.
type Root string

// DefaultRoot returns system if it can be written, and else the folder in the user's home.
// For reading, a system folder with plugins also wins over a home with none.
func DefaultRoot(system string, reading bool) (Root, error) {
	system, err := filepath.Abs(system)
	if err != nil || isWritable(system) {
		return Root(system), err
	}
	home, err := homeFolder()
	homeHasPlugins := home != "" && Root(home).hasPlugins()
	if reading && !homeHasPlugins && Root(system).hasPlugins() {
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

// isWritable asks the nearest folder that exists, and leaves nothing behind.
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

func (r Root) contract(name string) string {
	return filepath.Join(string(r), "cache", "contracts", name+".json")
}

// Installed is a plugin on disk. Without a readable contract its version is unknown.
type Installed struct {
	Name        string
	Version     Version
	Description string

	needs needs
}

// Find returns a plugin whose current link leads to a file.
func (r Root) Find(name string) (Installed, bool) {
	if _, err := os.Stat(r.current(name)); err != nil {
		return Installed{}, false
	}
	document, _ := os.ReadFile(r.contract(name))
	contract, _ := parseContract(document)
	version, _ := ParseVersion(contract.Version)
	return Installed{name, version, printable(contract.Description), contract.Requirements.Plugins}, true
}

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
