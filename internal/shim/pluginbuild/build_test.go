package pluginbuild

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/schemas"
)

func TestEmbeddedSourceIsCurrent(t *testing.T) {
	files, err := filepath.Glob("../../../fn/plugin/*.go")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %v: %v", files, err)
	}
	for _, file := range files {
		want, _ := os.ReadFile(file)
		got, err := supplied.ReadFile("sdk/" + filepath.Base(file) + ".txt")
		if !strings.HasSuffix(file, "_test.go") && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("sdk has no current copy of %s: run go generate ./internal/shim/pluginbuild", file)
		}
	}
}

func TestConfigMapsHoldALargeModuleInParts(t *testing.T) {
	noise := make([]byte, 2<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	ref := schemas.WASMModule{ConfigMap: &schemas.WASMConfigMap{Name: "big", Key: ConfigMapKey}}
	manifests, err := ConfigMaps(noise, &ref)
	if err != nil || ref.Parts != 3 {
		t.Fatalf("got %d parts, %v", ref.Parts, err)
	}
	if documents, err := input.Documents("big.yaml", manifests); err != nil || len(documents) != 3 || documents[2].Name != "big.part-3" {
		t.Errorf("got %d documents, %v", len(documents), err)
	}
}

func TestRequirements(t *testing.T) {
	const pinnedAPI, pinnedYAML = "k8s.io/api v0.37.2", "gopkg.in/yaml.v3 v3.0.1"
	for _, c := range []struct{ name, imports, own, want, unwanted string }{
		{"the standard library needs nothing", "", "", "go 1.24", "require"},
		{"YAML alone does not need a newer Go", "gopkg.in/yaml.v3", "", pinnedYAML, "k8s.io"},
		{"Kubernetes is pinned", "k8s.io/api/core/v1", "", pinnedAPI, "v0.29"},
		{"the pins fill in", "k8s.io/api/core/v1", "require example.com/a v1.2.3", pinnedAPI, "v0.29"},
		{"the user's release stands", "k8s.io/api/core/v1 gopkg.in/yaml.v3", "require k8s.io/api v0.29.1", pinnedYAML, "v0.37"},
		{"veradco is never fetched", "", "require (\n" + veradcoModule + "/veradco v0.1.0\nexample.com/a v1.2.3\n)", "example.com/a v1.2.3", "veradco"},
	} {
		own, err := modfile.Parse("go.mod", []byte(c.own), nil)
		if err != nil {
			t.Fatal(err)
		}
		file, err := newGoMod("1.24", outline{imports: strings.Fields(c.imports)}, requirements{File: own})
		if err != nil {
			t.Fatal(err)
		}
		if text := string(modfile.Format(file.Syntax)); !strings.Contains(text, c.want) || strings.Contains(text, c.unwanted) {
			t.Errorf("%s: got\n%s", c.name, text)
		}
	}
}
