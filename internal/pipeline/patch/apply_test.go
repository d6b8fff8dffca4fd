package patch

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"precast.dev/precast/internal/model/node"
)

const (
	container = "/spec/template/spec/containers/0"
	mergeHead = "kind: Deployment\nmetadata: {name: any}\n"
	scaleTo2  = "- {op: replace, path: /spec/replicas, value: 2}\n"
)

func podMerge(spec string) string { return mergeHead + "spec: {template: {spec: " + spec + "}}\n" }

func managerMerge(fields string) string {
	return podMerge("{containers: [{name: manager, " + fields + "}]}")
}

func at(n *node.Node, pointer string) *node.Node {
	return node.Get(n, strings.Split(pointer, "/")[1:]...)
}

// Each case is also run through kustomize, so the expected values are not only ours.
func TestApply(t *testing.T) {
	const absent = ""
	for _, c := range []struct {
		name       string
		patches    []string
		path, want string
	}{
		{"legacy JSON", []string{`[{"op":"add","path":"/spec/x","value":"yes"}]`}, "/spec/x", `"yes"`},
		{"new format", []string{"Patch: |\n  " + scaleTo2 + "TARGET: {Kind: Deployment}"}, "/spec/replicas", "2"},
		{"CRLF", []string{"patch: |\r\n  - op: add\r\n    path: /spec/x\r\n    value: a\r\n"}, "/spec/x", "a"},
		{"BOM before the new format", []string{"\ufeffpatch: |\n  " + scaleTo2}, "/spec/replicas", "2"},
		{"BOM before a merge", []string{"\ufeff" + mergeHead + "spec: {replicas: 2}"}, "/spec/replicas", "2"},
		{"empty documents", []string{"---\n" + mergeHead + "spec: {replicas: 2}\n---\n"}, "/spec/replicas", "2"},
		{"a target must match at the patch's turn", []string{
			"- {op: remove, path: /metadata/labels/tier}", Format(scaleTo2, Target{LabelSelector: "tier=1"}),
		}, "/spec/replicas", "1"},

		{"a missing remove is dropped", []string{"- {op: remove, path: /spec/a/b}\n" + scaleTo2}, "/spec/replicas", "2"},
		{"add then remove leaves the value", []string{"- {op: add, path: /spec/x, value: 1}\n- {op: remove, path: /spec/x}"}, "/spec/x", "1"},
		{"after a comment add then remove removes", []string{"#\n- {op: add, path: /spec/x, value: 1}\n- {op: remove, path: /spec/x}"}, "/spec/x", absent},
		{"a negative remove is dropped", []string{"- {op: remove, path: " + container + "/command/-1}"}, container + "/command", "[/manager]"},
		{"a negative add counts from the end", []string{"- {op: add, path: " + container + "/command/-2, value: a}"}, container + "/command", "[a, /manager]"},
		{"replace adds a missing key", []string{"- {op: replace, path: /spec/x, value: 1}"}, "/spec/x", "1"},
		{"replace of the whole object", []string{`- {op: replace, path: "", value: {kind: A, metadata: {name: b}}}`}, "", "{kind: A, metadata: {name: b}}"},
		{"annotations always exist and hold text", []string{"- {op: add, path: /metadata/annotations/a~1b, value: 0x10}"}, "/metadata/annotations", `{a/b: "16"}`},
		{
			"a long number in an annotation",
			[]string{"- {op: add, path: /metadata/annotations/a, value: 123456789012}"},
			"/metadata/annotations/a",
			`"1.23456789012e+11"`,
		},
		{"empty annotations go", []string{"- {op: add, path: /metadata/annotations, value: {}}"}, "/metadata/annotations", absent},
		{"a copy of a missing key is null", []string{"- {op: copy, from: /spec/x, path: /spec/z}"}, "/spec/z", "null"},
		{"move", []string{"- {op: move, from: /spec/replicas, path: /spec/strategy/a}"}, "/spec/strategy", "{a: 1}"},
		{
			"operations are YAML 1.1",
			[]string{"- {op: add, path: /spec/x, value: [yes, 'yes', 0644, 2024-01-02, {on: n}]}"},
			"/spec/x",
			`[true, "yes", 420, "2024-01-02", {"true": false}]`,
		},
		{"the end of a patch is trimmed", []string{"- op: add\n  path: /spec/x\n  value: |\n    a\n"}, "/spec/x", "a"},
		{"no templates", []string{"- {op: add, path: /spec/x, value: '{{ .Cluster }}'}"}, "/spec/x", "'{{ .Cluster }}'"},
		{
			"anchors in operations",
			[]string{"- {op: add, path: /spec/x, value: &v {a: 1, b: 1}}\n- {op: add, path: /spec/z, value: {a: 2, <<: *v, b: 2}}"},
			"/spec/z", "{a: 1, b: 2}",
		},

		{"a merge is YAML 1.2", []string{mergeHead + "spec: {x: [yes, 0644, 2024-01-02]}"}, "/spec/x", `["yes", 420, "2024-01-02T00:00:00Z"]`},
		{"anchors in a merge", []string{mergeHead + "spec: {x: &v {a: 1, b: 1}, z: {a: 2, <<: *v}}"}, "/spec/z", "{a: 2, b: 1}"},
		{
			"a merge's name is ignored",
			[]string{"apiVersion: a/v9\nkind: B\nmetadata: {name: c, namespace: d, $patch: replace}"},
			"/metadata",
			"{name: sveltos-agent-1a2b, namespace: projectsveltos}",
		},
		{"new env entries come first", []string{managerMerge("env: [{name: A, value: b}]")}, container + "/env/0", "{name: A, value: b}"},
		{"a new container comes first", []string{podMerge("{containers: [{name: sidecar}]}")}, "/spec/template/spec/containers/1/name", "manager"},
		{"args are replaced", []string{managerMerge("args: [a]")}, container + "/args", "[a]"},
		{"null removes a field", []string{managerMerge("resources: {limits: {cpu: null}}")}, container + "/resources/limits", "{memory: 512Mi}"},
		{"delete removes an item", []string{managerMerge("env: [{name: GOMAXPROCS, $patch: delete}]")}, container + "/env/0/name", "NAMESPACE"},
		{"delete removes a mapping", []string{managerMerge("resources: {$patch: delete}")}, container + "/resources", absent},
		{"replace of a list", []string{managerMerge("env: [{$patch: replace}, {name: A}]")}, container + "/env", "[{name: A}]"},
		{"replace of an item does nothing", []string{managerMerge("image: a, $patch: replace")}, container + "/command", "[/manager]"},
		{"a port needs its protocol", []string{managerMerge("ports: [{containerPort: 8443, name: a}]")}, container + "/ports/0/name", "metrics"},
		{"a port with its protocol", []string{managerMerge("ports: [{containerPort: 9440, protocol: TCP, name: a}]")}, container + "/ports/1/name", "a"},
		{
			"finalizers merge",
			[]string{"kind: A\nmetadata: {name: a, finalizers: [a, b]}", "kind: A\nmetadata: {name: a, finalizers: [c, b]}"},
			"/metadata/finalizers", "[c, b, a]",
		},
		{
			"a quoted value stays text",
			[]string{mergeHead + "spec: {template: {metadata: {labels: {pod-only: false}}}}"},
			"/spec/template/metadata/labels/pod-only", `"false"`,
		},
		{"the object's labels become text", []string{"kind: A\nmetadata: {name: a, labels: {tier: null}}"}, "/metadata/labels/tier", `"null"`},
		{"a top-level delete yields the unpatched object", []string{scaleTo2, mergeHead + "$patch: delete", scaleTo2}, "/spec/replicas", "1"},
		{"a top-level replace does nothing", []string{mergeHead + "$patch: replace\nspec: {replicas: 2}"}, "/spec/replicas", "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			agent := fixtures(t)[0]
			got, err := viaPrecast(agent, c.patches...)
			if err != nil {
				t.Fatal(err)
			}
			var want *node.Node
			if c.want != absent {
				want = tree(t, c.want)
			}
			if d := difference(at(got, c.path), want); d != "" {
				t.Error(c.path + d)
			}
			reference, err := viaKustomize(agent, c.patches...)
			if d := difference(got, reference); err != nil || d != "" {
				t.Errorf("kustomize disagrees: %v %s", err, d)
			}
		})
	}
}

func TestApplyErrors(t *testing.T) {
	const removeReplicas = "- {op: remove, path: /spec/replicas}"
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "- {op: copy, from: /spec, path: /spec/a%d}\n", i)
	}
	for _, c := range []struct {
		name    string
		patches []string
		want    string
	}{
		{
			"two patches remove one path",
			[]string{removeReplicas, removeReplicas},
			"operation 1 (remove /spec/replicas): /spec/replicas does not exist; check that no earlier",
		},
		{"a comment ends the leniency", []string{"# why\n- {op: remove, path: /spec/x}"}, "line 2: operation 1 (remove /spec/x)"},
		{
			"missing parent",
			[]string{"patch: |\n\n  " + scaleTo2 + "  - {op: add, path: /spec/a/b, value: 1}"},
			"line 4: operation 2 (add /spec/a/b): /spec/a does not exist; add it first",
		},
		{
			"line in JSON",
			[]string{"[\n" + `{"op":"add","path":"/spec/templates/a","value":1}]`},
			"line 2: operation 1 (add /spec/templates/a): /spec/templates does not exist; did you mean template?",
		},
		{"line in a quoted patch", []string{"target: {}\n" + `patch: "\n\n- {op: add, path: /a/b, value: 1}"`}, "line 2: operation 1"},
		{"slash in a label", []string{"- {op: add, path: /metadata/labels/azure.workload.identity/use, value: a}"}, "write ~1 for /"},
		{"index past the end", []string{"- {op: replace, path: " + container + "/args/3, value: a}"}, `args is a list of 3 and has no item "3"`},
		{"below a scalar", []string{"- {op: add, path: /spec/replicas/a, value: a}"}, "/spec/replicas is 1, which has no fields"},
		{"failed test", []string{`- {op: test, path: /spec/replicas, value: "1"}`}, `the value is 1, not "1"`},
		{"annotations as a list", []string{"- {op: add, path: /metadata/annotations, value: [a, b]}"}, "metadata.annotations must be a mapping"},
		{"a number as an annotation's key", []string{"- {op: add, path: /metadata/annotations/1, value: a}"}, `kustomize cannot write the key "1"`},
		{"copies that double", []string{doubling.String()}, "over the limit"},
		{
			"mapping for a list",
			[]string{managerMerge("env: {A: b}")},
			"line 3: spec.template.spec.containers[0].env is a mapping in the patch but a list in the object",
		},
		{"item without its key", []string{podMerge("{containers: [{image: a}]}")}, "containers[0] has no name"},
		{"unknown directive", []string{managerMerge("$patch: delte")}, "did you mean delete?"},
		{"directive for an absent list", []string{podMerge("{volumes: [{$patch: replace}, {name: a}]}")}, "volumes is not in the object"},
		{"late directive", []string{managerMerge("env: [{name: A, $patch: delete}, {$patch: replace}]")}, "move it to the top"},
		{"undone directive", []string{managerMerge("ports: [{containerPort: 1, protocol: UDP, $patch: delete}, {containerPort: 1}]")}, "add protocol to every item"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := viaPrecast(fixtures(t)[0], c.patches...)
			checkError(t, err, c.want)
		})
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Fix == "" || !mentions(err, want) {
		t.Errorf("got %v, want an *Error with a fix that mentions %q", err, want)
	}
}

func TestCopiesAreBoundedAcrossPatches(t *testing.T) {
	var patches []string
	for i := range 60 {
		patches = append(patches, fmt.Sprintf("- {op: copy, from: /spec, path: /spec/a%d}", i))
	}
	_, err := viaPrecast(fixtures(t)[0], patches...)
	checkError(t, err, "the object is now over the limit")
}

func TestApplySharesWhatItDoesNotChange(t *testing.T) {
	agent := fixtures(t)[0]
	for _, text := range []string{managerMerge("image: a"), "- {op: add, path: " + container + "/image, value: a}"} {
		p := mustParse(t, text)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				got, err := p.Apply(agent, agent)
				if err != nil || node.Text(at(got, container), "image") != "a" {
					t.Errorf("%s: not applied: %v", text, err)
				}
				for _, path := range []string{"/metadata", "/spec/selector", container + "/env"} {
					if at(got, path) != at(agent, path) {
						t.Errorf("%s: copied %s", text, path)
					}
				}
			})
		}
		group.Wait()
	}
}

func BenchmarkApply(b *testing.B) {
	agent := fixtures(b)[0]
	for _, c := range []struct{ name, text string }{
		{"json6902", "- {op: replace, path: " + container + "/resources/limits/memory, value: 1Gi}\n- {op: add, path: " + container + "/args/-, value: --a}"},
		{"merge", managerMerge("env: [{name: HTTPS_PROXY, value: proxy}], resources: {limits: {memory: 2Gi}}")},
	} {
		p := mustParse(b, c.text)
		run := func(engine string, apply func() (*node.Node, error)) {
			b.Run(c.name+"/"+engine, func(b *testing.B) {
				b.ReportAllocs()
				if _, err := apply(); err != nil { // Also loads the schema.
					b.Fatal(err)
				}
				for b.Loop() {
					_, _ = apply()
				}
			})
		}
		run("precast", func() (*node.Node, error) { return p.Apply(agent, agent) })
		run("kustomize", func() (*node.Node, error) { return viaKustomize(agent, c.text) })
	}
}
