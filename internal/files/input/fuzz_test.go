package input

import (
	"encoding/json"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/node"
)

func isPlainTree(n *node.Node) bool {
	keys := map[string]bool{}
	for key := range node.Fields(n) {
		keys[key] = true
	}
	return n.Kind != yaml.AliasNode && n.Anchor == "" && (!node.IsMap(n) || 2*len(keys) == len(n.Content)) &&
		!slices.ContainsFunc(n.Content, func(child *node.Node) bool { return !isPlainTree(child) })
}

func FuzzRead(f *testing.F) {
	a := manifest("a")
	for _, seed := range []string{
		a + "--- # c\n" + a + "...\n%YAML 1.2\n---\n" + a, a + "x: &x {a: 1}\ny: {<<: *x, b: |\n  c\n",
		listHead + item(a+"x: &x [y]\n") + "# c\n" + item(a+"x: *x\n") + item(listHead+item(a)),
		resourceListHead + item(a) + item(a) + "functionConfig: " + jsonManifest("b") + "\nresults: []\n",
		`{"apiVersion":"v1","kind":"List","items":[` + jsonManifest(`\u0061`) + ",1.5,null]}" + jsonManifest("b"),
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, isFunctionInput bool) {
		split, whole := readIn(1, text, isFunctionInput), readIn(1<<20, text, isFunctionInput)
		if split.findings.Failed() || whole.findings.Failed() {
			return
		}
		if slices.ContainsFunc(trees(whole.objects), func(n *node.Node) bool { return !isPlainTree(n) }) {
			t.Error("an object has anchors, aliases or duplicate keys")
		}
		if got, want := asJSON(split.objects), asJSON(whole.objects); got != want {
			t.Errorf("split into\n%s\nbut whole it is\n%s", got, want)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a": [1, -2.5e3, true, null, "\"\\\ud83d\ude00"], "b": {}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		text := toNewlines(data, "\r")
		for value := range jsonValues(wholeFile(text)) {
			if !isJSON(value) {
				continue
			}
			got, _ := parseJSON(value)
			want, err := node.FromJSON(value.text)
			if err != nil || string(node.JSON(got)) != string(node.JSON(want)) || !json.Valid(node.JSON(got)) {
				t.Errorf("got %s, want %s (%v)", node.JSON(got), node.JSON(want), err)
			}
		}
	})
}
