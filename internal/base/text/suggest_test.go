package text

import "testing"

func TestDistance(t *testing.T) {
	for name, c := range map[string]struct {
		a, b string
		want int
	}{
		"case":                                   {"Azure", "azure", 0},
		"insertion":                              {"name", "names", 1},
		"substitution":                           {"name", "nome", 1},
		"swap":                                   {"name", "naem", 1},
		"several":                                {"kitten", "sitting", 3},
		"empty":                                  {"", "abc", 3},
		"far apart":                              {"a", "abcdefgh", 7},
		"a letter that is shorter in lower case": {"\u212aind", "kind", 0},
	} {
		t.Run(name, func(t *testing.T) {
			if there, back := Distance(c.a, c.b), Distance(c.b, c.a); there != c.want || back != c.want {
				t.Errorf("got %d and %d, want %d", there, back, c.want)
			}
		})
	}
}

func TestOneOf(t *testing.T) {
	for name, c := range map[string]struct {
		word       string
		candidates []string
		want       string
	}{
		"a slip":               {"Overides", []string{"Deployments", "Overrides"}, "did you mean Overrides?"},
		"the nearest":          {"namespacez", []string{"nameplaces", "namespaces"}, "did you mean namespaces?"},
		"a tie, one way":       {"bat", []string{"cat", "hat"}, "did you mean cat?"},
		"a tie, the other way": {"bat", []string{"hat", "cat"}, "did you mean cat?"},
		"short, in wrong case": {"ha", []string{"HA"}, "did you mean HA?"},
		"too short to guess":   {"ab", []string{"ac", "b"}, "use one of ac, b"},
		"nothing near":         {"oracle", []string{"Azure", "AWS"}, "use one of Azure, AWS"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := OneOf(c.word, c.candidates); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
