package input

import (
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
)

func TestSeparatorsOfARunAreLimited(t *testing.T) {
	for count, refused := range map[int]bool{10: false, 11: true} {
		document := manifest("a") + "---\n"
		w := newWalk(Source{}, Options{})
		w.maxSeparators = 10 * int64(countSeparators([]byte(document)))
		w.addStream("f.yaml", strings.NewReader(strings.Repeat(document, count)))
		objects, findings := w.read()
		if got := places(findings); refused != strings.Contains(got, "too many values") || refused != (len(objects) == 0) {
			t.Errorf("%d documents gave %d objects and %q", count, len(objects), got)
		}
	}
}

func TestTheLimitOnSeparatorsOnlyGrowsWithTheSize(t *testing.T) {
	for size, want := range map[int64]int64{1 << 20: DefaultMaxSeparators, 4 * DefaultMaxBytes: 4 * DefaultMaxSeparators} {
		if got := newRun(Options{MaxBytes: size}).maxSeparators; got != want {
			t.Errorf("%d bytes allow %d separators, want %d", size, got, want)
		}
	}
}

func countValues(n *node.Node) int64 {
	count := int64(1)
	for _, child := range n.Content {
		count += countValues(child)
	}
	return count
}

func TestSeparatorsBoundTheNodes(t *testing.T) {
	for _, text := range []string{"[a,a,a]", "{a,b,c}", "[a: ,b: ]", "?\n?\n?", "- - - a", "-\n-\n-", "-\u2028-\u2028-", "a:\nb:\nc:", "[[],{}]"} {
		roots, err := parseYAML([]byte(text), 1)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if nodes, bound := countValues(roots[0]), 1+2*countSeparators([]byte(text)); nodes > int64(bound) {
			t.Errorf("%q has %d nodes, want at most %d", text, nodes, bound)
		}
	}
}
