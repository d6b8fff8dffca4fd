package pluginbuild

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// Embedding cannot reach fn/plugin, so sdk holds a copy, which a test keeps equal.
//
//go:generate cp ../../../fn/plugin/plugin.go sdk/plugin.go.txt
//go:generate cp ../../../fn/plugin/exports_wasip1.go sdk/exports_wasip1.go.txt
//go:embed sdk veradco pins
var supplied embed.FS

// embedded returns a supplied file. Their suffix hides them from the go command.
func embedded(name string) []byte {
	content, err := supplied.ReadFile(name + ".txt")
	if err != nil {
		panic(err)
	}
	return content
}

// workspace holds the files of a build, by path.
type workspace map[string][]byte

// writeWorkspace fills dir with a Go module for the source, and returns its go.mod.
func writeWorkspace(dir, language string, source []byte, plugin outline, own requirements) (*modfile.File, error) {
	goMod, err := newGoMod(language, plugin, own)
	if err != nil {
		return nil, err
	}
	w := workspace{sourceFile: source, "go.sum": slices.Concat(embedded("pins/go.sum"), own.sums)}
	module, folder := sdkImport, "sdk"
	if plugin.forVeradco {
		module, folder = veradcoModule, "veradco"
		w.addVeradco(plugin.hasMain)
	} else {
		w["sdk/plugin.go"], w["sdk/exports_wasip1.go"] = embedded("sdk/plugin.go"), embedded("sdk/exports_wasip1.go")
	}
	w[folder+"/go.mod"] = fmt.Appendf(nil, "module %s\ngo %s\n", module, language)
	goMod.AddNewRequire(module, "v0.0.0", false)
	if err := errors.Join(goMod.AddReplace(module, "", "./"+folder, ""), addReplacements(goMod, own, dir)); err != nil {
		return nil, err
	}
	w["go.mod"], err = goMod.Format()
	for name, content := range w {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return goMod, err
}
