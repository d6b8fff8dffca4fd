package reload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// State changes whenever a file at or below the paths does.
func State(paths ...string) string {
	var state strings.Builder
	for _, path := range paths {
		describeTree(&state, path, map[string]bool{})
	}
	return state.String()
}

func describeTree(state *strings.Builder, path string, visited map[string]bool) {
	resolved, linkErr := filepath.EvalSymlinks(path)
	info, statErr := os.Stat(resolved)
	if err := errors.Join(linkErr, statErr); err != nil {
		fmt.Fprintln(state, path, err)
		return
	}
	if !info.IsDir() {
		fmt.Fprintln(state, path, resolved, info.Size(), info.Mode(), info.ModTime().UnixNano())
		return
	}
	if visited[resolved] || info.Name() == ".git" {
		return
	}
	visited[resolved] = true
	entries, err := os.ReadDir(resolved)
	fmt.Fprintln(state, path, err)
	for _, entry := range entries {
		describeTree(state, filepath.Join(resolved, entry.Name()), visited)
	}
}
