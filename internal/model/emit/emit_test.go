package emit

import (
	"os"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/node"
)

func parse(tb testing.TB, text string) *node.Node {
	tb.Helper()
	parsed, err := kyaml.Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return parsed.YNode()
}

func deployment(tb testing.TB) string {
	tb.Helper()
	text, err := os.ReadFile("testdata/deployment.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestDocument(t *testing.T) {
	long := strings.Repeat("k", 1100)
	for name, c := range map[string]struct{ in, want string }{
		"a Deployment keeps its bytes":       {deployment(t), deployment(t)},
		"comments and styles go":             {"{b: 'x', a: [1]} # note", "b: x\na:\n- 1\n"},
		"empty collections":                  {"{a: {}, b: [], c: [[], {}]}", "a: {}\nb: []\nc:\n- []\n- {}\n"},
		"nested lists":                       {"[[a, b], {c: d, e: f}]", "- - a\n  - b\n- c: d\n  e: f\n"},
		"one spelling for a value":           {"[0644, 0x1F, 1_000, 1e3, -.5, True, ~]", "- 420\n- 31\n- 1000\n- 1000\n- -0.5\n- true\n- null\n"},
		"infinity is text, as JSON has none": {"[.inf, .NaN]", "- \".inf\"\n- \".NaN\"\n"},
		"text that looks typed":              {"{no: on, 1: '1e3', d: 2001-02-03}", "\"no\": \"on\"\n\"1\": \"1e3\"\nd: \"2001-02-03\"\n"},
		"several lines":                      {`{a: "x\n\n  y\n", b: ["x\ny"]}`, "a: |\n  x\n\n    y\nb:\n- |-\n  x\n  y\n"},
		"lines that an editor trims":         {`a: "x \ny"`, `a: "x \ny"` + "\n"},
		"escapes":                            {`a: "\t\"\\\r\N\L\uFEFF\U000E0001é"`, `a: "\t\"\\\x0d\x85\u2028\ufeff\U000e0001é"` + "\n"},
		"a key too long for one line":        {"? " + long + "\n: {a: b}", "? " + long + "\n:\n  a: b\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := string(Document([]byte("---\n"), parse(t, c.in))); got != "---\n"+c.want {
				t.Errorf("got\n%s\nwant\n---\n%s", got, c.want)
			}
		})
	}
}

func TestItem(t *testing.T) {
	const want = "items:\n- a:\n    b: c\n  d: |\n    e\n- null\n"
	if got := string(Item(Item([]byte("items:\n"), parse(t, `{a: {b: c}, d: "e\n"}`)), nil)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// Go's readers are lenient: others take more of these for numbers, dates and operators.
func TestLooksTyped(t *testing.T) {
	for _, s := range []string{
		"", "y", "N", "oFF", "Null", "FALSE", "~", "=", "<<", "1e3", "0123", "0o7", "0b1", "-0x1F", "1_000",
		"1,000", "12:30:45", ".5", "+.INF", "2001-02-03", "2001-12-14 21:59:43.10 -5", "2001-12-14t21:59:43Z",
	} {
		if !LooksTyped(s) {
			t.Errorf("%q passes for text", s)
		}
	}
	for _, s := range []string{"name", "yess", "falsey", "e3", "500m", "1.5Gi", "v1.2", "-", "--v=5", "/1", "nan"} {
		if LooksTyped(s) {
			t.Errorf("%q does not pass for text", s)
		}
	}
}

func BenchmarkDeployment(b *testing.B) {
	text := deployment(b)
	n := parse(b, text)
	b.Run("emit", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		var out []byte
		for b.Loop() {
			out = Document(out[:0], n)
		}
	})
	b.Run("kyaml", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := kyaml.String(n); err != nil {
				b.Fatal(err)
			}
		}
	})
}
