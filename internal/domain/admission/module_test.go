package admission

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"testing"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/pluginbuild"
)

// A module with Kubernetes' types is slow to build and to load, so this one test covers all that needs one.
func TestPluginForVeradco(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("testdata/veradco_plugin.go.txt")
	if err != nil {
		t.Fatal(err)
	}
	builder := pluginbuild.Builder{Unpinned: func(module string) { t.Errorf("%s is not pinned", module) }}
	built, err := builder.Build(t.Context(), "echo.go", source)
	if errors.Is(err, pluginbuild.ErrNoGo) {
		t.Skip("go is not on PATH, so the plugin cannot be built")
	} else if err != nil {
		t.Fatal(err)
	}
	entry := "{code: " + base64.StdEncoding.EncodeToString(source) + ", path: /app/external_plugins/echo.so, timeout: 1m, configuration: 'owner: shop'}"
	chain := chainOf(t, "plugins: ["+entry+"]", Environment{Built: func(name string) ([]byte, error) {
		return map[string][]byte{wasm.BuiltName(source): built}[name], nil
	}})
	defer chain.Close(t.Context())
	named := func(apiVersion, kind, name string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}", apiVersion, kind, name)
	}
	for _, c := range []struct{ current, old, endpoint, want string }{
		{current: named("v1", "Pod", "a"), want: `*v1.Pod a CREATE true Pod ann {"fieldManager":"kubectl"}`},
		{old: named("apps/v1", "StatefulSet", "b"), want: "*v1.StatefulSet b DELETE"},
		{current: named("v1", "Pod", "c"), endpoint: "/mutate/others", want: "*v1.PartialObjectMetadata c"},
		{current: named("example.com/v1", "Deployment", "d"), want: "*v1.PartialObjectMetadata d"},
		{current: named("v1", "Pod", "error"), want: "as asked"},
		{current: named("v1", "Pod", "nothing"), want: "neither a result nor an error"},
	} {
		r := requestOf(t, c.current, c.old)
		r.Scope, r.Endpoint, r.DryRun, r.User.Username, r.Details.Options = Mutating, c.endpoint, true, "ann", []byte(`{"fieldManager":"kubectl"}`)
		wantDenial(t, chain.Review(t.Context(), r), c.want)
	}
	edited := admit(t, chain, requestOf(t, named("v1", "Pod", "edit"), ""))
	wantText(t, "the object", string(edited.Object), `"labels":{"owner":"shop"}`)
}

func TestAWebhookNeverSkipsUnbuiltCode(t *testing.T) {
	chain, problems := Load(t.Context(), specOf(t, "{webhook: {builderImage: builder}, plugins: [{code: eA==}]}"), online(nil))
	if chain != nil {
		t.Error("the policy loads")
	}
	wantText(t, "the problem", fmt.Sprint(problems), "--built-plugins")
}
