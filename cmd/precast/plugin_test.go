package main

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/pluginbuild"
)

// buildPlugin writes a compressed module, and fills in $DIGEST and $BASE64: buildplugin FILE.go OUT YAML...
func buildPlugin(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: buildplugin FILE.go OUT YAML...")
	}
	module, err := pluginbuild.Build(context.Background(), "plugin.go", []byte(ts.ReadFile(args[0])))
	if errors.Is(err, pluginbuild.ErrNoGo) {
		ts.Fatalf("%v; guard the script with [!exec:go] skip", err)
	}
	ts.Check(err)
	packed, err := wasm.Pack(module)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), packed, 0o600))
	fill := strings.NewReplacer("$DIGEST", wasm.Digest(module), "$BASE64", base64.StdEncoding.EncodeToString(packed))
	for _, file := range args[2:] {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(fill.Replace(ts.ReadFile(file))), 0o600))
	}
}
