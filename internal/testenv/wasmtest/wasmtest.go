// Package wasmtest builds a Go plugin that misbehaves on request.
package wasmtest

import (
	"context"
	_ "embed"
	"errors"
	"sync"
	"testing"

	"precast.dev/precast/internal/shim/pluginbuild"
)

//go:embed testdata/plugin.go
var source []byte

var build = sync.OnceValues(func() ([]byte, error) { return pluginbuild.Build(context.Background(), "plugin.go", source) })

// Module returns the raw module, built once a process. It goes by the object's name: loop, hog, panic
// and error fail in those ways, deny is denied, and an ordinary name gets the label wasm=seen.
// The configuration "bad" fails Init.
func Module(tb testing.TB) []byte {
	tb.Helper()
	module, err := build()
	if errors.Is(err, pluginbuild.ErrNoGo) {
		tb.Skip("go is not on PATH, so the test plugin cannot be built")
	}
	if err != nil {
		tb.Fatal(err)
	}
	return module
}
