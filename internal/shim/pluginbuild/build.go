// Package pluginbuild compiles a one-file Go admission plugin to WebAssembly.
package pluginbuild

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Embedding cannot reach fn/plugin, so sdk holds a copy, which a test keeps equal.
//
//go:generate cp ../../../fn/plugin/plugin.go sdk/plugin.go.txt
//go:generate cp ../../../fn/plugin/exports_wasip1.go sdk/exports_wasip1.go.txt
//go:embed sdk
var sdk embed.FS

const (
	sdkImport = "precast.dev/precast/fn/plugin"
	// sourceFile is the same for every plugin, so that a digest does not depend on a file's name.
	sourceFile = "plugin.go"
	oldestGo   = "go1.24" // the first with go:wasmexport
)

// ErrNoGo means that there is no Go toolchain.
var ErrNoGo = errors.New("go is not on PATH: install Go 1.24 or later, or run this in a golang image")

// Build returns the module for a plugin's source. The same source, Go and precast give the same bytes.
// Errors refer to the source file by name.
func Build(ctx context.Context, name string, source []byte) ([]byte, error) {
	if err := checkSource(name, source); err != nil {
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
	if err := writeModule(dir, language, source); err != nil {
		return nil, err
	}
	build := goCommand(ctx, dir, "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", "plugin.wasm", ".")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s does not compile (%w):\n%s", name, err, rename(string(output), name))
	}
	return os.ReadFile(filepath.Join(dir, "plugin.wasm"))
}

// checkSource rejects source that is not a plugin, before the build would download its imports.
func checkSource(name string, source []byte) error {
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return err
	}
	if file.Name.Name != "main" {
		return fmt.Errorf("%s is package %s: a plugin is package main", name, file.Name.Name)
	}
	for _, spec := range file.Imports {
		if path, _ := strconv.Unquote(spec.Path.Value); path == sdkImport {
			return nil
		}
	}
	return fmt.Errorf("%s does not import %s: see docs/plugins.md, also for porting a veradco plugin", name, sdkImport)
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

func writeModule(dir, language string, source []byte) error {
	files := map[string][]byte{
		sourceFile:   source,
		"go.mod":     fmt.Appendf(nil, "module precast.plugin\ngo %s\nrequire %s v0.0.0\nreplace %[2]s => ./sdk\n", language, sdkImport),
		"sdk/go.mod": fmt.Appendf(nil, "module %s\ngo %s\n", sdkImport, language),
	}
	copies, err := fs.Glob(sdk, "sdk/*")
	if err != nil {
		return err
	}
	for _, name := range copies {
		if files[strings.TrimSuffix(name, ".txt")], err = sdk.ReadFile(name); err != nil {
			return err
		}
	}
	err = os.Mkdir(filepath.Join(dir, "sdk"), 0o700)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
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
