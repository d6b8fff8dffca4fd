package emit

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	yaml11 "go.yaml.in/yaml/v2"
	yaml12 "go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/node"
)

var nastyText = []string{
	"", "a", "name", "no", "No", "on", "OFF", "y", "N", "true", "null", "~", "=", "<<", "---", "...", "--- a", "--flag", "-",
	"1", "1e3", "1E+3", "0123", "089", "0x1F", "0o17", "0b11", "1_000", "+1", ".5", "1.", ".inf", "-.INF", ".NaN", "12:30:45",
	"2001-02-03", "2001-2-3 4:05:06", "2001-12-14t21:59:43.10-05:00", " ", "  ", "\t", "\r", "\r\n", "\n", "\n\n", "a\nb", "a\n  b\n",
	"\u0085", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\uffff", "\x00", "\x1b", "\x7f", "é", "😀", "👩\u200d💻",
	":", ": ", "#", " #", "- ", "? ", ",", "[", "]", "{", "}", "&a", "*a", "!a", "|", ">", "'", `"`, `\`, "%", "@", "`", "$(A)", "/",
	strings.Repeat("k", 250), strings.Repeat("k", 999), strings.Repeat("\x01", 250), strings.Repeat("word ", 220),
}

// spellings gives the value of each way to write a scalar that is not text.
var spellings = []struct {
	text  string
	value any
}{
	{"0", 0.},
	{"-0", 0.},
	{"-0.0", 0.},
	{"7", 7.},
	{"+7", 7.},
	{"-7", -7.},
	{"0644", 420.},
	{"0o17", 15.},
	{"0x1F", 31.},
	{"-0x1f", -31.},
	{"0b101", 5.},
	{"1_000", 1000.},
	{"1e3", 1000.},
	{"1.5E+3", 1500.},
	{"1e-7", 1e-7},
	{".5", .5},
	{"1.", 1.},
	{"1.10", 1.1},
	{"1e300", 1e300},
	{"-9223372036854775808", -0x1p63},
	{"18446744073709551615", 0x1p64},
	{"1000000000000000000000", 1e21},
	{"-1000000000000000000000", -1e21},
	{"true", true},
	{"True", true},
	{"FALSE", false},
	{"null", nil},
	{"Null", nil},
	{"~", nil},
}

// generator makes a tree together with the Go value that it stands for.
type generator struct {
	*rand.Rand
	t *testing.T
	// avoid picks text to leave out.
	avoid func(string) bool
}

func (g generator) text() string {
	parts := make([]string, 1+g.IntN(2)*g.IntN(4))
	for i := range parts {
		parts[i] = nastyText[g.IntN(len(nastyText))]
	}
	s := strings.Join(parts, "")
	if g.avoid != nil && g.avoid(s) {
		return g.text()
	}
	return s
}

func (g generator) value(depth int) (*node.Node, any) {
	switch choice := g.IntN(5 + 2*depth); {
	case choice < 4:
		s := g.text()
		return node.String(s), s
	case choice == 4:
		spelling := spellings[g.IntN(len(spellings))]
		return parse(g.t, "["+spelling.text+"]").Content[0], spelling.value
	case choice%2 == 0:
		list, want := node.List(), []any{}
		for range g.IntN(5) {
			item, value := g.value(depth - 1)
			list.Content, want = append(list.Content, item), append(want, value)
		}
		return list, want
	}
	mapping, want := node.Map(), map[any]any{}
	for range g.IntN(5) {
		key := g.text()
		var child *node.Node
		child, want[key] = g.value(depth - 1)
		mapping = node.With(mapping, child, key)
	}
	return mapping, want
}

// uniform gives all readers' results the same types for mappings and numbers.
func uniform(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Map:
		mapping := map[any]any{}
		for key, child := range v.Seq2() {
			mapping[key.Interface()] = uniform(child.Interface())
		}
		return mapping
	case v.Kind() == reflect.Slice:
		list := []any{}
		for _, item := range v.Seq2() {
			list = append(list, uniform(item.Interface()))
		}
		return list
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	}
	return value
}

func readsAs(unmarshal func([]byte, any) error, text []byte, want any) error {
	var got any
	if err := unmarshal(text, &got); err != nil {
		return fmt.Errorf("%w in\n%s", err, text)
	}
	if got = uniform(got); !reflect.DeepEqual(got, want) {
		return fmt.Errorf("read\n%#v\nwant\n%#v\nfrom\n%s", got, want, text)
	}
	return nil
}

func checkReadBack(t *testing.T, n *node.Node, want any) {
	t.Helper()
	document, items := Document(nil, n), Item(Item(nil, n), n)
	for version, unmarshal := range map[string]func([]byte, any) error{"1.1": yaml11.UnmarshalStrict, "1.2": yaml12.Unmarshal} {
		if err := readsAs(unmarshal, document, want); err != nil {
			t.Fatalf("YAML %s: %v", version, err)
		}
		if err := readsAs(unmarshal, items, []any{want, want}); err != nil {
			t.Fatalf("YAML %s, as items: %v", version, err)
		}
	}
	if again := Document(nil, parse(t, string(items)).Content[0]); !bytes.Equal(again, document) {
		t.Fatalf("a second pass turns\n%s\ninto\n%s", document, again)
	}
	if bytes.Contains(document, []byte(" \n")) {
		t.Fatalf("a line ends in a space:\n%s", document)
	}
}

func TestRandomDocumentsReadBack(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1)), t: t}
	for range 1000 {
		n, want := g.value(g.IntN(5))
		checkReadBack(t, n, want)
	}
}

func TestEveryPairOfTextsReadsBack(t *testing.T) {
	short := slices.DeleteFunc(slices.Clone(nastyText), func(s string) bool { return len(s) > 100 })
	for _, first := range nastyText {
		content, want := []*node.Node{}, map[any]any{}
		for _, second := range short {
			content = append(content, node.String(first+second), node.String(second+first))
			want[first+second] = second + first
		}
		checkReadBack(t, node.Map(content...), want)
	}
}

// troublesKyaml picks the text that kyaml's own output does not preserve:
// the merge key, and several lines that start with white space.
func troublesKyaml(s string) bool {
	return s == "<<" || strings.Contains(s, "\n") && strings.IndexAny(s, " \t\n\u2028\u2029") == 0
}

func TestRandomDocumentsMeanWhatKyamlWrites(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(2, 2)), t: t, avoid: troublesKyaml}
	for range 1000 {
		n, _ := g.value(g.IntN(5))
		var theirs bytes.Buffer
		if err := kyaml.NewEncoder(&theirs).Encode(n); err != nil {
			t.Fatal(err)
		}
		var want any
		if err := yaml12.Unmarshal(theirs.Bytes(), &want); err != nil {
			t.Fatalf("%v in kyaml's\n%s", err, &theirs)
		}
		if err := readsAs(yaml12.Unmarshal, Document(nil, n), uniform(want)); err != nil {
			t.Fatal(err)
		}
	}
}

// Run it with -fuzzminimizetime 10x, or shrinking the long seeds takes all the time.
func FuzzDocument(f *testing.F) {
	for i, s := range nastyText {
		f.Add(s, nastyText[len(nastyText)-1-i], []byte{byte(i), byte(i / 2)})
	}
	f.Add("\xff", "a\n\xc3", []byte{})
	f.Fuzz(func(t *testing.T, key, text string, nesting []byte) {
		// As in JSON, each byte that is not UTF-8 becomes U+FFFD.
		n, want := node.String(text), any(string([]rune(text)))
		checkReadBack(t, n, want)
		for _, shape := range nesting[:min(len(nesting), 40)] {
			if shape%2 == 0 {
				n, want = node.List(n, node.String(key)), []any{want, string([]rune(key))}
			} else {
				n, want = node.Map(node.String(key), n), map[any]any{string([]rune(key)): want}
			}
		}
		checkReadBack(t, n, want)
	})
}
