package node

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func randomTree(r *rand.Rand, depth int) *Node {
	word := func() *Node {
		return String([]string{"", "a", `"`, `\`, `\"`, "é\n", "]},:", "<&>", "true"}[r.IntN(9)])
	}
	var content []*Node
	switch kind := r.IntN(6); {
	case depth > 0 && kind < 3:
		for range r.IntN(4) {
			content = append(content, word(), randomTree(r, depth-1))
		}
		if kind == 0 {
			return List(content...)
		}
		return Map(content...)
	case kind == 3:
		return word()
	}
	return From([]any{nil, true, false, -7, 1.5, 1e30}[r.IntN(6)])
}

// tokens returns what encoding/json reads, in order and with every digit.
func tokens(text []byte) (all []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		all = append(all, token)
	}
	return all
}

func TestFromJSONAgreesWithEncodingJSON(t *testing.T) {
	texts := [][]byte{[]byte(` [ "\ud83d\ude00\ud83d\/" , -1 , 0.5 ]	`), []byte("\"a\xff\xfeb\""), []byte("1\r\n")}
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		compact, indented := JSON(randomTree(r, 4)), &bytes.Buffer{}
		if err := json.Indent(indented, compact, "\r", " \t"); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, compact, indented.Bytes())
	}
	for _, text := range texts {
		if n, err := FromJSON(text); err != nil || !reflect.DeepEqual(tokens(JSON(n)), tokens(text)) {
			t.Fatalf("%s became %s (%v)", text, JSON(n), err)
		}
	}
}

func BenchmarkFromValidJSON(b *testing.B) {
	text := []byte("[" + strings.Repeat(`{"name":"manager","args":["--v=5"],"port":8443,"privileged":false},`, 50) + "null]")
	for b.Loop() {
		FromValidJSON(text)
	}
}

func TestAsJSONIsWhatJSONReadsBack(t *testing.T) {
	spelled := parse(t, "{1: [0x1F, 0644, -3, True, ~, 1.0, 1e3, .inf, 2001-01-01, !custom a], true: ''}")
	var same func(a, b *Node) bool
	same = func(a, b *Node) bool {
		return a.Tag == b.Tag && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
	}
	for seed := range uint64(300) {
		tree := List(randomTree(rand.New(rand.NewPCG(seed, 1)), 3), spelled)
		if !same(AsJSON(tree), FromValidJSON(JSON(tree))) {
			t.Fatalf("seed %d: the trees of %s differ", seed, JSON(tree))
		}
	}
}
