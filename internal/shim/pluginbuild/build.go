// Package pluginbuild compiles a one-file Go admission plugin to WebAssembly.
package pluginbuild

import (
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	precastModule = "precast.dev/precast"
	sdkImport     = precastModule + "/fn/plugin"
	// sourceFile is the same for every plugin, so that a digest does not depend on a file's name.
	sourceFile = "plugin.go"
	oldestGo   = "go1.24" // the first with go:wasmexport
)

// ErrNoGo means that there is no Go toolchain.
var ErrNoGo = errors.New("go is not on PATH: install Go 1.24 or later, or run this in a golang image")

// Builder compiles plugins. The zero value uses the pinned versions alone.
type Builder struct {
	// GoMod is the path of a go.mod, whose requirements come before the pinned ones.
	GoMod string
	// Unpinned, if set, is told of each module that was taken at its latest version, as MODULE VERSION.
	Unpinned func(module string)
}

// Build returns the module for a plugin's source, as the zero Builder does.
func Build(ctx context.Context, name string, source []byte) ([]byte, error) {
	return Builder{}.Build(ctx, name, source)
}

// Build returns the module for a plugin's source. The same source, requirements, Go and precast give the same bytes.
// Errors refer to the source file by name.
func (b Builder) Build(ctx context.Context, name string, source []byte) ([]byte, error) {
	plugin, err := readOutline(name, source)
	if err != nil {
		return nil, err
	}
	own, err := readRequirements(b.GoMod)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, ErrNoGo
	}
	dir, err := os.MkdirTemp("", "precast-plugin-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	language, err := languageVersion(ctx, dir)
	if err != nil {
		return nil, err
	}
	goMod, err := writeWorkspace(dir, language, source, plugin, own)
	if err != nil {
		return nil, err
	}
	build := goCommand(ctx, dir, "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", "plugin.wasm", ".")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s does not compile (%w):\n%s", name, err, rename(string(output), name))
	}
	if b.Unpinned != nil {
		modules, err := unpinned(plugin, goMod, dir)
		if err != nil {
			return nil, err
		}
		for _, module := range modules {
			b.Unpinned(module)
		}
	}
	return os.ReadFile(filepath.Join(dir, "plugin.wasm"))
}

// languageVersion returns the language version of the installed Go toolchain, such as 1.26.
func languageVersion(ctx context.Context, dir string) (string, error) {
	var stderr strings.Builder
	env := goCommand(ctx, dir, "env", "GOVERSION")
	env.Stderr = &stderr
	output, err := env.Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	installed, _, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	if version.Compare(installed, oldestGo) < 0 {
		return "", fmt.Errorf("go is version %q: a plugin needs %s or later", installed, oldestGo)
	}
	return strings.TrimPrefix(version.Lang(installed), "go"), nil
}

// goCommand overrides the settings that would change or break the build, and leaves those for caches and proxies.
func goCommand(ctx context.Context, dir string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", arguments...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GO111MODULE=on",
		"GOFLAGS=-mod=mod", "GOWORK=off", "GOTOOLCHAIN=local", "GOEXPERIMENT=", "GOWASM=", "GOFIPS140=off")
	return cmd
}

// rename makes the compiler's messages point at the user's file.
func rename(output, name string) string {
	var messages strings.Builder
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(strings.TrimPrefix(line, "./"), sourceFile+":"); ok {
			line = name + ":" + rest
		}
		if !strings.HasPrefix(line, "# ") {
			messages.WriteString(line)
		}
	}
	return strings.TrimSpace(messages.String())
}
