package pluginbuild

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precast.dev/precast/schemas"
)

func TestEmbeddedSourceIsCurrent(t *testing.T) {
	files, err := filepath.Glob("../../../fn/plugin/*.go")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %v: %v", files, err)
	}
	for _, file := range files {
		want, _ := os.ReadFile(file)
		got, err := sdk.ReadFile("sdk/" + filepath.Base(file) + ".txt")
		if !strings.HasSuffix(file, "_test.go") && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("sdk has no current copy of %s: run go generate ./internal/shim/pluginbuild", file)
		}
	}
}

func TestConfigMapRefusesWhatCannotFit(t *testing.T) {
	noise := make([]byte, 1<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, err := ConfigMap(noise, schemas.WASMConfigMap{Name: "big", Key: ConfigMapKey})
	if err == nil || !strings.Contains(err.Error(), "a ConfigMap holds 1048576") {
		t.Errorf("got %v", err)
	}
}
