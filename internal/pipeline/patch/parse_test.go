package patch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
)

func withTarget(target string) string { return "patch: |\n  " + scaleTo2 + "target: " + target }

func aliasBomb() string {
	var text strings.Builder
	text.WriteString(mergeHead + "a0: &a0 [x, x]\n")
	for i := range 40 {
		fmt.Fprintf(&text, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text.String()
}

var badPatches = []struct{ name, text, want string }{
	{"nothing", " \n# later\n", "the patch is empty"},
	{"empty field", "patch: ''", "the patch is empty"},
	{"only a target", "target: {}", "the patch is empty"},
	{"no operations", "[]", "the patch is empty"},
	{"plain text", "hello", "neither a list of operations nor"},
	{"misspelt patch", "pacth: a", `unknown field "pacth"; did you mean patch?`},
	{"misspelt target", "patch: a\ntraget: {}", `line 2: unknown field "traget"; did you mean target?`},
	{"misspelt selector", withTarget("\n  labelSelectors: a"), `line 4: unknown field "target.labelSelectors"; did you mean labelSelector?`},
	{"field in two cases", withTarget("{kind: a, Kind: b}"), `"target.kind" appears twice`},
	{"patch without a bar", "patch:\n" + scaleTo2, `write "patch: |"`},
	{"target as text", withTarget("Deployment"), "target must be a mapping"},
	{"selector as a mapping", withTarget("{labelSelector: {a: b}}"), "target.labelSelector must be text"},
	{"namespace no", withTarget("{namespace: no}"), "reads no as false; put it in quotes"},
	{"glob", withTarget("{name: '*'}"), `line 3: target.name "*" is not a regular expression`},
	{"unbalanced pattern", withTarget("{kind: 'a)|(b'}"), "not a regular expression"},
	{"bad selector", withTarget("{annotationSelector: 'a b'}"), "is not a selector"},
	{"misspelt op", "- {op: repalce, path: /a, value: 1}", "did you mean replace?"},
	{"misspelt value", "- op: add\n  path: /a\n  vaule: 1", `line 3: operation 1 (add /a): unknown field "vaule"; did you mean value?`},
	{"capital in an operation", "- {Op: remove, path: /a}", "did you mean op?"},
	{"no value", "- {op: add, path: /a}", "value is missing"},
	{"no path", "- {op: remove}", "path is missing"},
	{"no from", "- {op: copy, path: /a}", "from is missing"},
	{"no dash", "op: remove\npath: /a", "not in a list"},
	{"item that is text", "- remove", "not a mapping"},
	{"relative pointer", "- {op: remove, path: spec/a}", "does not start with /"},
	{"bad escape", "- {op: remove, path: /a~b}", "~ that escapes nothing"},
	{"copy of all annotations", "- {op: copy, from: /metadata/annotations, path: /a}", "kustomize's internal ones"},
	{"flow YAML", "[\n{op: remove, path: /a}]", "line 2: a patch that starts with [ must be JSON"},
	{"two merges", mergeHead + "---\n" + mergeHead, "line 3: the patch has several YAML documents"},
	{"no kind", "metadata: {name: a}", "has no kind"},
	{"no name", "kind: Deployment", "has no metadata.name"},
	{"labels as a list", "kind: A\nmetadata: {name: a, labels: [a]}", "metadata.labels must be a mapping"},
	{"number as a key", mergeHead + "1: a", "the key 1 is not text"},
	{"repeated key", mergeHead + "kind: B", `line 3: the key "kind" appears twice`},
	{"repeated key in JSON", `[{"op":"remove","path":"/a","path":"/b"}]`, `"path" appears twice`},
	{"tab", mergeHead + "spec:\n\treplicas: 1", "indent with spaces"},
	{"infinity", "- {op: add, path: /a, value: .inf}", `JSON has no value for ".inf"`},
	{"merge key of a scalar", mergeHead + "<<: a", "<< takes a mapping"},
	{"alias bomb", aliasBomb(), "over the limit"},
	{"alias of itself", mergeHead + "a: &a [*a]", "over the limit"},
	{"not UTF-8", "\xff\xfe-\x00", "not UTF-8"},
	{"too long", strings.Repeat("#", maxText+1), "larger than"},
}

func TestParseErrors(t *testing.T) {
	for _, c := range badPatches {
		t.Run(c.name, func(t *testing.T) {
			_, err := Parse(c.text)
			checkError(t, err, c.want)
		})
	}
}

func TestPatchDescribesItself(t *testing.T) {
	const move = "# why\n- {op: move, from: /a, path: /b}\n"
	type facts struct {
		body                          string
		legacy, merge, lenient, moves bool
		operations                    int
		target                        Target
	}
	deployments := Target{Group: "apps", Kind: "Deployment"}
	for text, want := range map[string]facts{
		scaleTo2:                  {body: scaleTo2, legacy: true, lenient: true, operations: 1, target: deployments},
		mergeHead:                 {body: mergeHead, legacy: true, merge: true, target: deployments},
		withTarget(""):            {body: scaleTo2, lenient: true, operations: 1, target: deployments},
		withTarget("{name: 123}"): {body: scaleTo2, lenient: true, operations: 1, target: Target{Name: "123"}},
		Format(move, Target{}):    {body: move, moves: true, operations: 1},
	} {
		p := mustParse(t, text)
		if got := (facts{p.Body(), p.IsLegacy(), p.IsMerge(), p.skipsAbsentRemoves, p.DependsOnValues(), len(p.Operations()), p.Target()}); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestMismatch(t *testing.T) {
	const agent, drift, service, role = 0, 1, 2, 5
	objects := fixtures(t)
	for _, c := range []struct {
		target string
		object int
		want   TargetPart
	}{
		{"", agent, ""},
		{"", service, PartGroup},
		{"{}", role, ""},
		{"{version: v1, kind: Service}", service, ""},
		{"{version: v2}", agent, PartVersion},
		{"{kind: Deploy}", agent, PartKind},
		{"{kind: Deploy.*}", agent, ""},
		{"{name: sveltos-agent}", agent, PartName},
		{"{name: ^drift-detection-}", drift, PartName},
		{"{name: 'sveltos|drift'}", agent, PartName},
		{"{name: sveltos-agent-.*}", agent, ""},
		{"{namespace: projectsveltos}", agent, ""},
		{"{namespace: fleet, name: other}", agent, PartNamespace},
		{"{namespace: .*}", role, ""},
		{"{namespace: .+}", role, PartNamespace},
		{"{labelSelector: 'cluster-name in (prod,dev),!team'}", agent, ""},
		{"{labelSelector: pod-only}", agent, PartLabelSelector},
		{"{labelSelector: a!=b}", role, ""},
		{"{annotationSelector: owner=platform}", drift, ""},
		{"{annotationSelector: owner=platform}", agent, PartAnnotationSelector},
	} {
		p := mustParse(t, withTarget(c.target))
		if got := p.Mismatch(objects[c.object]); got != c.want {
			t.Errorf("%s on object %d: got %q, want %q", c.target, c.object, got, c.want)
		}
		// The race detector empties the pool that regular expressions draw on.
		if !strings.ContainsAny(c.target, ".^|") && testing.AllocsPerRun(10, func() { p.Mismatch(objects[c.object]) }) > 0 {
			t.Errorf("%s allocates", c.target)
		}
	}
}

func TestFormattedPatchesReadBack(t *testing.T) {
	agent := fixtures(t)[0]
	target := Target{Group: "apps", Name: ".*", LabelSelector: "!no"}
	for _, text := range []string{"yes", "0123", "null", "", " a ", "a: b", "two\nlines", "ends\n", "é\u00a0"} {
		ops := []Operation{
			{Op: opCopy, From: "/kind", Path: "/spec/kind"},
			{Op: opAdd, Path: node.Pointer("spec", "a/~1"), Value: node.StringMap(map[string]string{text: text})},
		}
		built := FromOperations(ops...)
		value := Format(built.Body(), target)
		if p := mustParse(t, value); p.Target() != target || !p.skipsAbsentRemoves || !sameOperations(p.Operations(), ops) {
			t.Errorf("reads back differently:\n%s", value)
		}
		got, err := built.Apply(agent, agent)
		want, wantErr := viaKustomize(agent, value)
		if d := difference(got, want); err != nil || wantErr != nil || d != "" || node.Get(got, "spec", "a/~1", text) == nil {
			t.Errorf("%v, %v, %s in\n%s", err, wantErr, d, value)
		}
	}
}

func sameOperations(a, b []Operation) bool {
	return slices.EqualFunc(a, b, func(a, b Operation) bool {
		return a.Op == b.Op && a.Path == b.Path && (!a.readsFrom() || a.From == b.From) && (!a.takesValue() || node.Equal(a.Value, b.Value))
	})
}

func TestFromOperationsReportsAMalformedOperation(t *testing.T) {
	agent := fixtures(t)[0]
	_, err := FromOperations(Operation{Op: opRemove, Path: "/a"}, Operation{Op: opAdd, Path: "/a"}).Apply(agent, agent)
	checkError(t, err, "operation 2 (add /a): value is missing")
}

func FuzzParseAndApply(f *testing.F) {
	for _, c := range badPatches {
		if len(c.text) < 500 {
			f.Add(c.text)
		}
	}
	f.Add(withTarget("{name: .*, labelSelector: a=b}"))
	f.Add(`[{"op":"move","from":"/spec/template","path":"/metadata/annotations/a"},{"op":"remove","path":"/metadata"}]`)
	f.Add(managerMerge("env: [{$patch: replace}, &a {name: A}, {<<: *a}], ports: [{containerPort: 53, $patch: delete}]"))
	objects := fixtures(f)[:3]
	before := node.JSON(node.List(objects...))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			requireError(t, err)
			return
		}
		if again := mustParse(t, Format(p.Body(), p.Target())); again.Body() != p.Body() || again.Target() != p.Target() {
			t.Error("Format reads back differently")
		}
		if ops := p.Operations(); ops != nil && !sameOperations(mustParse(t, FormatOperations(ops)).Operations(), ops) {
			t.Error("FormatOperations reads back differently")
		}
		for _, object := range objects {
			// Twice, so that the patch also meets whatever it makes of an object.
			for current, round := object, 0; current != nil && round < 2; round++ {
				p.Mismatch(current)
				if current, err = p.Apply(current, object); current == nil {
					requireError(t, err)
				}
			}
		}
		if !bytes.Equal(node.JSON(node.List(objects...)), before) {
			t.Error("the input changed")
		}
	})
}

func requireError(t *testing.T, err error) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Message == "" || e.Fix == "" {
		t.Fatalf("not an *Error with a message and a fix: %#v", err)
	}
}

func BenchmarkMismatch(b *testing.B) {
	agent, p := fixtures(b)[0], mustParse(b, withTarget("{kind: Deployment, name: sveltos-agent-.*, labelSelector: cluster-name=prod}"))
	b.ReportAllocs()
	for b.Loop() {
		p.Mismatch(agent)
	}
}
