package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/schemas"
)

func TestProblems(t *testing.T) {
	module := "wasm: {file: f, digest: 'sha256:" + strings.Repeat("0", 64) + "'}"
	cases := []struct {
		policy, entry, want string
		loads               bool
	}{
		{entry: "path: /app/plugins/built-in-implicit_proxy_cache_populator.so, dryRun: true", want: "is left out", loads: true},
		{policy: "failOnPluginLoadingFails: false", entry: "path: /app/external_plugins/mine.so", want: "is left out", loads: true},
		{policy: "failurePolicy: fail", entry: "builtin: generic", want: "not a failure policy"},
		{entry: "name: x", want: "names no plugin"},
		{entry: "builtin: generic, path: 'p:1'", want: "sets builtin and path"},
		{entry: "builtin: forbid_tags", want: "forbid_tag"},
		{entry: "builtin: generic, kinds: '*'", want: "plugins[0].kinds: error parsing regexp"},
		{entry: "builtin: generic, dryRun: true, labels: [{key: a, value: '('}]", want: "labels[0].value"},
		{entry: "builtin: generic, timeout: 0s", want: "not a positive duration"},
		{entry: "builtin: generic, operations: create", want: "never runs", loads: true},
		{entry: "builtin: generic, scope: Mutating, endpoints: validate", want: "never runs", loads: true},
		{entry: "builtin: add_sidecar, scope: Validating", want: "only edits", loads: true},
		{entry: "path: /app/external_plugins/mine.so", want: "plugin build"},
		{entry: "path: /app/external_plugins/mine.so, code: eA==", want: "code: Go source"},
		{entry: "path: /app/plugins/built-in-implicit_proxy_cache_populator.so", want: "no counterpart"},
		{entry: "path: 'p:1', grpcClientCertFile: c", want: "mutual TLS"},
		{entry: "builtin: forbid_tag", want: "configuration: forbid_tag cannot be loaded: set tagToForbid"},
		{entry: "builtin: forbid_tag, dryRun: true", want: "is left out", loads: true},
		{policy: "failOnPluginLoadingFails: false", entry: "builtin: registry_cache", want: "is left out", loads: true},
		{entry: `builtin: registry_cache, configuration: "replacements: [{find: '(.*)', replace: 'm/${1}/$2'}]"`, want: "find has no group $2"},
		{entry: `builtin: registry_cache, configuration: "replacements: [{find: '(?P<a>.*)', replace: '$a/$$b/$1_c'}]"`, want: "find has no group $1_c"},
		{entry: "builtin: enforce_labels, configuration: 'label: {a: b}'", want: "labels"},
		{entry: "builtin: add_sidecar, configuration: 'container: {name: a}'", want: "container.image"},
		{entry: "builtin: rollouts_scope, configuration: 'allowedScope: All'", want: `allowedScope is "All"`},
		{entry: "cel: {expression: 'objet.a'}", want: "column 1 of the expression: undeclared"},
		{entry: "cel: {expression: '1'}", want: "gives int"},
		{entry: `cel: {expression: "request.operation != 'DELETE'"}`, want: "sees only CREATE and UPDATE", loads: true},
		{entry: "wasm: {file: f}", want: "not a digest"},
		{entry: module, want: "plugins[0].wasm: plugins[0] cannot be loaded"},
	}
	env := Environment{Module: func(schemas.WASMModule) ([]byte, error) { return []byte("other bytes"), nil }}
	for _, c := range cases {
		t.Run(c.policy+c.entry, func(t *testing.T) {
			chain, problems := Load(t.Context(), specOf(t, c.policy+"\nplugins: [{"+c.entry+"}]"), env)
			if len(problems) != 1 || (chain != nil) != c.loads {
				t.Fatalf("loaded is %t, with %v", chain != nil, problems)
			}
			wantText(t, "the problem", problems[0].String(), c.want)
		})
	}
}

func TestOnlineEntriesAreSkippedOffline(t *testing.T) {
	chain := chainOf(t, `plugins:
- path: 'p:1'
- builtin: generic
- path: /app/plugins/built-in-harbor_proxy_cache_populator.so
  configuration: 'proxyCaches: [{regexURL: (.*), replacementOCI: "https://harbor.example/$1"}]'`, Environment{})
	if !slices.Equal(chain.Skipped, []int{0, 2}) {
		t.Errorf("skipped %v", chain.Skipped)
	}
}

func TestReach(t *testing.T) {
	for entry, want := range map[string]string{
		"path: 'p:1'":                                       "mutates validates all Pod Secret /mutate /mutate/pods [CREATE UPDATE DELETE CONNECT]",
		"builtin: registry_cache":                           "mutates Pod /mutate /mutate/pods [CREATE UPDATE]",
		"builtin: enforce_labels, kinds: '(!~)Pod'":         "validates all Secret /mutate /mutate/pods [CREATE UPDATE]",
		"builtin: forbid_tag, endpoints: mutate/deployment": "mutates Pod /mutate [CREATE UPDATE]",
		"builtin: rollouts_scope, operations: CREATE":       "validates /mutate /mutate/pods [CREATE]",
	} {
		r, got := Reach(specOf(t, "plugins: [{"+entry+"}]").Plugins[0]), ""
		holds := []bool{r.Mutates, r.Validates, r.AllKinds, r.Kinds("Pod"), r.Kinds("Secret"), r.Endpoint("/mutate"), r.Endpoint("/mutate/pods")}
		for i, word := range []string{"mutates", "validates", "all", "Pod", "Secret", "/mutate", "/mutate/pods"} {
			if holds[i] {
				got += word + " "
			}
		}
		if got += fmt.Sprint(r.Operations); got != want {
			t.Errorf("%s reaches %q, want %q", entry, got, want)
		}
	}
}
