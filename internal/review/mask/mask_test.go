package mask

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func TestChange(t *testing.T) {
	const (
		asYAML  = "kind: Secret\nstringData:\n  p: VALUE\n"
		shown   = "kind: Secret\nstringData:\n  p: \"(masked, changed)\"\n"
		asJSON  = `{"kind":"Secret","data":{"p":"VALUE"}}`
		other   = "# as written\nkind: ConfigMap\ndata: {a:   b}\n"
		refers  = "data: {a: b}\nrefs: [{kind: Secret, name: s}]\n"
		aimed   = "target:\n  kind: Secret\n"
		changed = "(masked, changed)"
	)
	for name, c := range map[string]struct{ kind, path, text, want string }{
		"data":               {"Secret", "data.p", "VALUE", changed},
		"JSON annotation":    {"Secret", "metadata.annotations.copy", asJSON, changed},
		"YAML annotation":    {"Secret", "metadata.annotations.copy", asYAML, changed},
		"label":              {"Secret", `metadata.labels["a/b"]`, "shop", "shop"},
		"embedded YAML":      {"ConfigMap", "data.s", asYAML, shown},
		"embedded JSON":      {"ConfigMap", "data.s", asJSON, `{"kind":"Secret","data":{"p":"(masked, changed)"}}`},
		"among others":       {"ConfigMap", "data.s", "---\n" + other + "---\n" + asYAML + "---\n" + other, "---\n" + other + "---\n" + shown + "---\n" + other},
		"an unchanged value": {"ConfigMap", "data.s", asYAML + "  q: same\n", shown + "  q: \"(masked)\"\n"},
		"in a List":          {"ConfigMap", "data.s", `{"items":[` + asJSON + `]}`, `{"items":[{"kind":"Secret","data":{"p":"(masked, changed)"}}]}`},
		"copy of a ConfigMap": {
			"ConfigMap", "metadata.annotations.copy", `{"data":{"s":` + strconv.Quote(asYAML) + `}}`, `{"data":{"s":` + strconv.Quote(shown) + `}}`,
		},
		"template":             {"ConfigMap", "data.s", other + "---\n{{- if .x }}\n" + asYAML + "{{- end }}\n", other + "---\n" + changed + "\n"},
		"alias":                {"ConfigMap", "data.s", "x: &a VALUE\ny: {kind: Secret, data: {p: *a}}\n", changed + "\n"},
		"JSON lines":           {"ConfigMap", "data.s", "{}\n" + asJSON, changed + "\n"},
		"no separator":         {"ConfigMap", "data.s", other + asYAML, changed + "\n"},
		"a patch in a text":    {"ConfigMap", "data.s", aimed + "patch: '[{op: add, path: /data/p, value: VALUE}]'\n", aimed + "patch: \"(masked, changed)\"\n"},
		"a reference is shown": {"ConfigMap", "data.s", refers, refers},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(value string) *node.Node { return node.String(strings.ReplaceAll(c.text, "VALUE", value)) }
			secrets := For(object.ID{Kind: c.kind})
			got := secrets.Change(delta.Change{Path: c.path, Old: with("hunter1"), New: with("hunter2")})
			if got.New.Value != c.want {
				t.Errorf("got %q, want %q", got.New.Value, c.want)
			}
			want := strings.ReplaceAll(c.want, changed, "(masked)")
			if alone := secrets.Value(c.path, with("hunter1")); got.Old.Value != want || alone.Value != want {
				t.Errorf("got %q before and %q alone, want %q", got.Old.Value, alone.Value, want)
			}
		})
	}
}

func TestSecretsWithinAnObject(t *testing.T) {
	for name, c := range map[string]struct{ before, want string }{
		"a field":         {`{a: {kind: Secret, data: {p: VALUE}}, ab: VALUE}`, `~ a.data.p: MASKED|~ ab: SHOWN`},
		"an odd key":      {`{a/b: {kind: Secret, data: {p.q: VALUE}}}`, `~ ["a/b"].data["p.q"]: MASKED`},
		"a list's item":   {`{l: [{kind: ConfigMap, data: {p: VALUE}}, {kind: Secret, data: {p: VALUE}}]}`, `~ l[0].data.p: SHOWN|~ l[1].data.p: MASKED`},
		"a named item":    {`{l: [{name: m, base: {kind: Secret, stringData: {p: VALUE}}}]}`, `~ l[name=m].base.stringData.p: MASKED`},
		"its name":        {`{a: {kind: Secret, metadata: {name: VALUE}}}`, `~ a.metadata.name: SHOWN`},
		"a patch":         {`{l: [{target: {kind: Secret, name: VALUE}, patch: VALUE}]}`, `~ l[0].patch: MASKED|~ l[0].target.name: SHOWN`},
		"another's patch": {`{l: [{target: {kind: Pod}, patch: VALUE}]}`, `~ l[0].patch: SHOWN`},
		"a reference":     {`{ref: {kind: Secret, name: VALUE}}`, `~ ref.name: SHOWN`},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := parse(strings.ReplaceAll(c.before, "VALUE", "one")), parse(strings.ReplaceAll(c.before, "VALUE", "two"))
			var lines []string
			for _, change := range delta.Between(before, after) {
				lines = append(lines, For(object.ID{Kind: "Bundle"}, before, after).Change(change).String())
			}
			want := strings.NewReplacer("MASKED", `"(masked)" -> "(masked, changed)"`, "SHOWN", `"one" -> "two"`).Replace(c.want)
			if got := strings.Join(lines, "|"); got != want {
				t.Errorf("got %s\nwant %s", got, want)
			}
		})
	}
}

func TestBase64(t *testing.T) {
	for text, isMasked := range map[string]bool{"kind: Secret\ndata: {p: aHVudGVy}\n": true, "kind: ConfigMap\ndata: {p: q}\n": false, "": false} {
		want := base64.StdEncoding.EncodeToString([]byte(text))
		got := For(object.ID{Kind: "ConfigMap"}).Value("binaryData.s", node.String(want))
		if isMasked {
			want = masked
		}
		if got.Value != want {
			t.Errorf("%q gave %q, want %q", text, got.Value, want)
		}
	}
}
