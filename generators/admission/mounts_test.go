package admission

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/pluginbuild"
	"precast.dev/precast/schemas"
)

func TestLargeModuleIsMountedInParts(t *testing.T) {
	// Noise does not compress, and fails to compile at once: which is after its parts have been joined and matched with the digest.
	module := make([]byte, 3<<19)
	_, _ = rand.NewChaCha8([32]byte{}).Read(module)
	copy(module, "\x00asm")
	manifests, err := pluginbuild.ConfigMaps(module, &schemas.WASMModule{ConfigMap: &schemas.WASMConfigMap{Namespace: "hooks", Name: "big", Key: "plugin.wasm"}})
	if err != nil {
		t.Fatal(err)
	}
	for place, name := range map[string]string{"configMap: {name: big}, parts: 2": "big", "file: big.wasm": "precast-webhook-house.plugin-0"} {
		policy := policyOf("house", "namespace: hooks", fmt.Sprintf("{dryRun: true, kinds: ^Pod$, wasm: {%s, digest: '%s'}}", place, wasm.Digest(module)))
		objects, _ := input.Paths([]string{"-"}, strings.NewReader(string(manifests)+policy), input.Options{})
		in := &generate.Inputs{Objects: objects, ReadFile: func(*object.Object, string) ([]byte, error) { return module, nil }}
		out := Transformer{}.Transform(in, generate.Output{})
		if found := fmt.Sprint(out.Findings); out.Findings.Failed() || !strings.Contains(found, "the module does not compile") {
			t.Fatal(found)
		}
		var rendered strings.Builder
		for _, o := range out.Objects {
			rendered.Write(node.JSON(node.Without(o.Build(), "binaryData")))
		}
		for _, want := range []string{
			"file: /etc/precast/plugins/" + name + "/plugin.wasm", "parts: 2", `"name":"` + name + `.part-2"`, `"path":"plugin.wasm.part-2"`,
		} {
			if !strings.Contains(rendered.String(), want) {
				t.Errorf("with %s, the install lacks %s", place, want)
			}
		}
	}
}
