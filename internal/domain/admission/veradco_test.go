package admission

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

func TestDifferencesFromVeradco(t *testing.T) {
	const labels = "path: /app/plugins/built-in-enforce_labels.so"
	for entries, want := range map[string]string{
		"{path: 'p:1'}": "",
		"{" + labels + ", scope: Validating, operations: CREATE}":            "",
		"{" + labels + ", dryRun: true}":                                     "",
		"{" + labels + ", scope: Validating}":                                "lets every DELETE through",
		"{" + labels + ", operations: CREATE}":                               "runs only on /validate",
		"{path: 'p:1', grpcUnallowOnFailure: true}":                          "has no verdict",
		"{name: a, path: 'p:1'}, {name: b, path: 'q:1'}":                     "b sees the edits of a",
		"{path: 'p:1'}, {path: 'q:1', scope: Validating}":                    "",
		"{path: built-in-plug1.so, scope: Validating, operations: '^C.*E$'}": "untagged",
	} {
		spec := specOf(t, "plugins: ["+entries+"]")
		if got := KeepVeradcosMeaning(&spec); len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s gives %v, want %q", entries, got, want)
		}
	}
}

func TestVeradcosDefaultForAPluginThatIsDown(t *testing.T) {
	for policy, allows := range map[string]bool{
		"plugins: [{path: 'p:1'}]":                             true,
		"plugins: [{path: 'p:1', grpcUnallowOnFailure: true}]": false,
		"plugins: [{path: 'p:1', failurePolicy: Fail}]":        false,
		"{failurePolicy: Fail, plugins: [{path: 'p:1'}]}":      false,
	} {
		spec := specOf(t, policy)
		KeepVeradcosMeaning(&spec)
		if got := newEntry(0, spec.Plugins[0], spec.FailurePolicy).ignoreFailure; got != allows {
			t.Errorf("%s allows: %t", policy, got)
		}
	}
}

func TestABadDiscoveredEntryIsLeftOutAlone(t *testing.T) {
	const good = "{path: /app/plugins/built-in-enforce_labels.so, configuration: 'labels: {a: b}', code: '', labels: [{key: v, value: 1}, {key: w, value: on}]}"
	base := chainOf(t, "plugins: [{builtin: generic}]", Environment{Online: func(entry schemas.AdmissionPlugin) (Plugin, error) {
		t.Errorf("%+v was opened", entry)
		return nil, errors.ErrUnsupported
	}})
	request := requestOf(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop, labels: {v: '1', w: 'on'}}}", "")
	request.Scope = Validating
	for text, want := range map[string]string{
		"":                              "expected one plugin entry",
		"[a]":                           "expected one plugin entry",
		"{":                             "yaml",
		"path: 'p:1'\n---\npath: 'q:1'": "another starts here",
		"{path: 'p:1', kinds: '('}":     "error parsing regexp",
		"{path: 'p:1', dryRun: maybe}":  "true or false",
		"{path: 'p:1', grpcServerCaCertFile: ca.crt}": "cannot set grpcServerCaCertFile",
		"{wasm: {file: module}}":                      "cannot set wasm",
		"{code: eA==}":                                "cannot set code",
		"{path: mine.so, dryRun: true}":               "cannot be loaded",
		"{path: 'unix:1'}":                            "not the address of a host",
		"{path: built-in-rollouts_scope.so}":          "is not for a discovered entry",
		`{path: built-in-harbor_proxy_cache_populator.so, configuration: 'proxyCaches: [{regexURL: a, replacementOCI: "https://h.example/"}]'}`: "is not for",
	} {
		extended, leftOut := base.Extend(t.Context(), []Discovered{{Origin: object.ID{Name: "bad"}, Text: text}, {Origin: object.ID{Name: "good"}, Text: good}})
		if len(leftOut) != 1 || !strings.Contains(leftOut[0].Error(), want) {
			t.Errorf("%q gives %v, want %q", text, leftOut, want)
		}
		wantText(t, "the denial", extended.Review(t.Context(), request).Message, "good: ")
	}
	if !base.Review(t.Context(), request).Allowed {
		t.Error("extending a chain changed it")
	}
}
