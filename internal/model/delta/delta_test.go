package delta_test

import (
	"slices"
	"testing"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
)

func TestBetween(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"key order is nothing": {`{"a":1,"b":2}`, `{"b":2,"a":1}`, nil},
		"type is something":    {`{"a":1}`, `{"a":"1"}`, []string{`~ a: 1 -> "1"`}},
		"keys come and go":     {`{"m":{"a/b":1}}`, `{"m":{"c":2}}`, []string{`- m["a/b"]: 1`, `+ m.c: 2`}},
		"named items": {
			`{"env":[{"name":"A","value":"1"}]}`, `{"env":[{"name":"B"},{"name":"A","value":"2"}]}`,
			[]string{`+ env[name=B]: {"name":"B"}`, `~ env[name=A].value: "1" -> "2"`},
		},
		"order of named items": {`{"l":[{"name":"A"},{"name":"B"}]}`, `{"l":[{"name":"B"},{"name":"A"}]}`, []string{`~ l (order): ["A","B"] -> ["B","A"]`}},
		"one argument changes": {`{"args":["a","b"]}`, `{"args":["a","c"]}`, []string{`~ args[1]: "b" -> "c"`}},
		"one argument joins":   {`{"args":["a","c"]}`, `{"args":["a","b","c"]}`, []string{`+ args[]: "b"`}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, change := range delta.Between(parse(t, c.before), parse(t, c.after)) {
				got = append(got, change.String())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func parse(t *testing.T, text string) *node.Node {
	t.Helper()
	n, err := node.FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}
