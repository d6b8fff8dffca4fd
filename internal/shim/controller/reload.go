package controller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

// pollInterval is also how long files must rest before they are read.
const pollInterval = 500 * time.Millisecond

// reloader holds the last good content of some files. It polls, because file events
// miss swapped symlinks and network volumes, and do not say when a writer is done.
type reloader[T any] struct {
	paths []string
	// read is given the last good content, or nil at first.
	read    func(last *T) (*T, error)
	log     logr.Logger
	current atomic.Pointer[T]
	// polled is the state of the files at the last look, and judged the one that was last read.
	polled, judged string
}

func newReloader[T any](paths []string, log logr.Logger, read func(last *T) (*T, error)) (*reloader[T], error) {
	r := &reloader[T]{paths: paths, read: read, log: log.WithValues("path", strings.Join(paths, ", "))}
	r.judged = stateOf(paths)
	first, err := read(nil)
	r.current.Store(first)
	return r, err
}

func (r *reloader[T]) follow(ctx context.Context, trigger func()) {
	r.reload(stateOf(r.paths)) // The wait for the lease may have been long.
	go every(ctx, pollInterval, func() {
		if r.poll() {
			trigger()
		}
	})
}

// poll reports whether there is new content.
func (r *reloader[T]) poll() bool {
	before := r.polled
	r.polled = stateOf(r.paths)
	return r.polled == before && r.reload(before)
}

func (r *reloader[T]) reload(state string) bool {
	if state == r.judged {
		return false
	}
	content, err := r.read(r.current.Load())
	if stateOf(r.paths) != state {
		return false
	}
	r.judged = state
	if err != nil {
		fileRejected.Set(1)
		r.log.Error(err, "keeping the last good content")
		return false
	}
	fileRejected.Set(0)
	r.current.Store(content)
	r.log.Info("reloaded")
	return true
}

// stateOf changes whenever a file at or below the paths does.
func stateOf(paths []string) string {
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

func every(ctx context.Context, interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}
