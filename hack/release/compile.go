package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

type platform struct{ os, arch string }

var host = platform{runtime.GOOS, runtime.GOARCH}

// program is a compiled command, with the notices that must travel with it.
type program struct{ binary, notices []byte }

// compile gives the same bytes in any checkout, for one release of Go.
func compile(pkg, version string, p platform) (program, error) {
	dir, err := os.MkdirTemp("", "precast-release")
	if err != nil {
		return program{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "program")
	linker := "-s -w -X precast.dev/precast/internal/base/version.stamp=" + version
	if _, err := p.goTool("build", "-trimpath", "-buildvcs=false", "-ldflags", linker, "-o", path, pkg); err != nil {
		return program{}, err
	}
	var built program
	if built.binary, err = os.ReadFile(path); err != nil {
		return program{}, err
	}
	built.notices, err = notices(pkg, p)
	return built, err
}

// goTool overrides the settings by which one developer's build would differ from another's.
func (p platform) goTool(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s for %s/%s: %w\n%s", args[0], p.os, p.arch, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([.-](txt|md|mit))?$`)

// notices joins the licences of the modules that a command links, and Go's own.
func notices(pkg string, p platform) ([]byte, error) {
	list, err := p.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", pkg)
	if err != nil {
		return nil, err
	}
	goroot, err := p.goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	folders := map[string]string{"Go": goroot}
	for line := range strings.Lines(list) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		folders[module] = dir
	}
	var text bytes.Buffer
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(folders[module])
		if err != nil {
			return nil, err
		}
		for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !noticeName.MatchString(e.Name()) }) {
			content, err := os.ReadFile(filepath.Join(folders[module], entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&text, "==== %s: %s\n\n%s\n", module, entry.Name(), content)
		}
	}
	return text.Bytes(), nil
}
