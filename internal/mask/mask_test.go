package mask

import (
	"strconv"
	"strings"
	"testing"

	"precast.dev/precast/internal/delta"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

func TestChange(t *testing.T) {
	const (
		asYAML  = "kind: Secret\nstringData:\n  p: VALUE\n"
		shown   = "kind: Secret\nstringData:\n  p: \"(masked, changed)\"\n"
		asJSON  = `{"kind":"Secret","data":{"p":"VALUE"}}`
		other   = "# as written\nkind: ConfigMap\ndata: {a:   b}\n"
		refers  = "data: {a: b}\nrefs: [{kind: Secret, name: s}]\n"
		changed = "(masked, changed)"
	)
	for name, c := range map[string]struct{ kind, path, text, want string }{
		"data":                 {"Secret", "data.p", "VALUE", changed},
		"JSON annotation":      {"Secret", "metadata.annotations.copy", asJSON, changed},
		"YAML annotation":      {"Secret", "metadata.annotations.copy", asYAML, changed},
		"label":                {"Secret", `metadata.labels["a/b"]`, "shop", "shop"},
		"embedded YAML":        {"ConfigMap", "data.s", asYAML, shown},
		"embedded JSON":        {"ConfigMap", "data.s", asJSON, `{"kind":"Secret","data":{"p":"(masked, changed)"}}`},
		"among others":         {"ConfigMap", "data.s", "---\n" + other + "---\n" + asYAML + "---\n" + other, "---\n" + other + "---\n" + shown + "---\n" + other},
		"an unchanged value":   {"ConfigMap", "data.s", asYAML + "  q: same\n", shown + "  q: \"(masked)\"\n"},
		"in a List":            {"ConfigMap", "data.s", `{"items":[` + asJSON + `]}`, `{"items":[{"kind":"Secret","data":{"p":"(masked, changed)"}}]}`},
		"copy of a ConfigMap":  {"ConfigMap", "metadata.annotations.copy", `{"data":{"s":` + strconv.Quote(asYAML) + `}}`, `{"data":{"s":` + strconv.Quote(shown) + `}}`},
		"template":             {"ConfigMap", "data.s", other + "---\n{{- if .x }}\n" + asYAML + "{{- end }}\n", other + "---\n" + changed + "\n"},
		"alias":                {"ConfigMap", "data.s", "x: &a VALUE\ny: {kind: Secret, data: {p: *a}}\n", changed + "\n"},
		"JSON lines":           {"ConfigMap", "data.s", "{}\n" + asJSON, changed + "\n"},
		"no separator":         {"ConfigMap", "data.s", other + asYAML, changed + "\n"},
		"a reference is shown": {"ConfigMap", "data.s", refers, refers},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(value string) *node.Node { return node.String(strings.ReplaceAll(c.text, "VALUE", value)) }
			id := object.ID{Kind: c.kind}
			got := Change(id, delta.Change{Path: c.path, Old: with("hunter1"), New: with("hunter2")})
			if got.New.Value != c.want {
				t.Errorf("got %q, want %q", got.New.Value, c.want)
			}
			want := strings.ReplaceAll(c.want, changed, "(masked)")
			if alone := Value(id, c.path, with("hunter1")); got.Old.Value != want || alone.Value != want {
				t.Errorf("got %q before and %q alone, want %q", got.Old.Value, alone.Value, want)
			}
		})
	}
}
