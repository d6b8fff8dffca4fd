package input

import (
	"strings"
	"testing"

	"precast.dev/precast/internal/object"
)

func TestKeptValuesAreLimited(t *testing.T) {
	const valuesOfAManifest = 9
	for name, c := range map[string]struct {
		count   int
		keep    func(*object.Object) *object.Object
		refused bool
	}{
		"at the limit": {count: 10},
		"past it":      {count: 11, refused: true},
		"not kept":     {count: 11, keep: func(*object.Object) *object.Object { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWalk(nil, Options{Keep: c.keep})
			w.maxValues = 10 * valuesOfAManifest
			w.addStream("f.yaml", strings.NewReader(strings.Repeat(manifest("a")+"---\n", c.count)))
			_, findings := w.read()
			if got := places(findings); findings.Failed() != c.refused || c.refused && !strings.Contains(got, "more than 90 keys and values") {
				t.Errorf("got %q, want refused: %t", got, c.refused)
			}
		})
	}
}

func TestTheLimitOnValuesOnlyGrowsWithTheSize(t *testing.T) {
	for size, want := range map[int64]int64{1 << 20: DefaultMaxValues, 4 * DefaultMaxBytes: 4 * DefaultMaxValues} {
		if got := newRun(Options{MaxBytes: size}).maxValues; got != want {
			t.Errorf("%d bytes allow %d values, want %d", size, got, want)
		}
	}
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
