package input

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// describe spells out trees with their lines and, if asked, their comments.
func describe(comments bool, trees ...*node.Node) string {
	var text strings.Builder
	for _, n := range trees {
		fmt.Fprintf(&text, "%d %s %q", n.Line, n.Tag, n.Value)
		if comments {
			fmt.Fprintf(&text, " %q %q %q", n.HeadComment, n.LineComment, n.FootComment)
		}
		fmt.Fprintf(&text, " %d\n%s", len(n.Content), describe(comments, n.Content...))
	}
	return text.String()
}

func trees(objects []*object.Object) []*node.Node {
	var nodes []*node.Node
	for _, o := range objects {
		nodes = append(nodes, o.Node)
	}
	return nodes
}

func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return "got  " + gotLines[i] + "\nwant " + wantLines[i]
		}
	}
	return fmt.Sprintf("got %d nodes, want %d", len(gotLines), len(wantLines))
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomManifest(r *rand.Rand) string {
	var text strings.Builder
	text.WriteString(pick(r, "", "", "# head\n") + manifest(pick(r, "a", "b # line")))
	for i := range r.IntN(4) {
		fmt.Fprintf(&text, "field%d:%s\n", i, pick(r,
			" plain\n  continued", " |\n  ---\n  - x\n  # text", " |+\n  kept\n", " >-\n  folded\n\n  text", " {a: [1, 2]}", " [a,\n  b] # flow",
			"\n- a\n- b: c", "\n  items:\n  - a\n  # inner foot", " 'a\n  - b'", " 0123\n", "\n  a:\n    b: c\n    # deep foot\n  # shallow foot"))
	}
	return text.String() + pick(r, "", "", "# foot\n", "\n# spaced foot\n")
}

func randomList(r *rand.Rand) string {
	text, indent := pick(r, "", "---\n", "# top\n")+"apiVersion: v1\nitems:"+pick(r, "\n", " # key\n"), pick(r, "", "  ")
	for range 1 + r.IntN(6) {
		entry := pick(r, "", "", "\n", "# between\n", "\n# between\n\n") + item(randomManifest(r))
		for line := range strings.Lines(entry) {
			text += indent + line
		}
		text += pick(r, "", "", "", "", "", "", "", "", "", "", "", "", "", "", "", indent+"  misleading: \"a\n"+indent+"- b\nc: d\"\n")
	}
	if r.IntN(2) == 0 {
		return strings.Replace(text, "apiVersion: v1\n", "apiVersion: v1\nkind: List\n", 1) + pick(r, "", "# end\n")
	}
	return text + pick(r, "", "# before kind\n") + "kind: List\n"
}

func TestSplitListsEqualAWholeParse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		text := randomList(r)
		whole, err := parseYAML([]byte(text), 1)
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		want := describe(true, node.Items(node.Get(whole[0], "items"))...)
		if got := describe(true, trees(readIn(1+r.IntN(400), text, false).objects)...); got != want {
			t.Fatalf("%s\nin\n%s", firstDifference(got, want), text)
		}
	}
}

// Comments are left out: a whole parse moves them from one document to the next.
func TestSplitStreamsEqualAWholeParse(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var stream strings.Builder
		for range 1 + r.IntN(8) {
			stream.WriteString(pick(r, "---\n", "--- # note\n", "---\n\n") + randomManifest(r) + pick(r, "", "", "...\n"))
		}
		text := stream.String()
		whole, err := parseYAML([]byte(text), 1)
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		if got, want := describe(false, trees(readIn(1+r.IntN(600), text, false).objects)...), describe(false, whole...); got != want {
			t.Fatalf("%s\nin\n%s", firstDifference(got, want), text)
		}
	}
}

func TestJSONEqualsTheYAMLParsersReading(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		list, _ := parseYAML([]byte(randomList(r)), 1)
		text, err := json.MarshalIndent(json.RawMessage(node.JSON(list[0])), "", pick(r, "", "  "))
		if err != nil {
			t.Fatal(err)
		}
		whole, _ := parseYAML(text, 1)
		want := describe(false, node.Items(node.Get(whole[0], "items"))...)
		if got := describe(false, trees(readIn(1+r.IntN(2000), string(text), false).objects)...); got != want {
			t.Fatalf("%s\nin\n%s", firstDifference(got, want), text)
		}
	}
}
