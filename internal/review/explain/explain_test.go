package explain

import (
	"path/filepath"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/review/mask"
)

func TestFieldSpellings(t *testing.T) {
	n, err := node.FromJSON([]byte(`{"labels": {"a": "x", "a.b/c": "y"}, "pods": [{"name": "m.n", "args": ["--v=1", "z"]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	root := trace([]generate.Step{{Node: n}})
	for want, spellings := range map[string][]string{
		`labels["a.b/c"]`: {
			`labels["a.b/c"]`, `labels['a.b/c']`, `labels[a.b/c]`, `labels.a.b/c`, `.labels."a.b/c"`, `labels.["a.b/c"]`,
			`{.labels.a\.b/c}`, `$.labels.a.b/c`, `/labels/a.b~1c`, `/labels/a.b/c`,
		},
		`pods[name=m.n].args[0]`: {
			`pods[0].args[0]`, `pods.0.args.0`, `pods[name=m.n].args[0]`, `pods[name="m.n"].args[-2]`,
			`pods[?(@.name=="m.n")].args[0]`, `pods.m.n.args.--v`, `/pods/0/args/0`,
		},
		"": {".", "/"},
	} {
		for _, spelling := range spellings {
			path, err := parseField(spelling)
			if found := path.find(root); err != nil || len(found.rest) > 0 || found.path != want {
				t.Errorf("%s leads to %q with %v left (%v), want %q", spelling, found.path, found.rest, err, want)
			}
		}
	}
}

func countLeaves(n *node.Node) int {
	if isLeaf(n) {
		return 1
	}
	count := 0
	for _, value := range node.Fields(n) {
		count += countLeaves(value)
	}
	for _, item := range node.Items(n) {
		count += countLeaves(item)
	}
	return count
}

// Every field of what is written is explained once, with its value, under a path that --field takes.
func TestFixturesAreExplainedInFull(t *testing.T) {
	dirs, _ := filepath.Glob("../../../fixtures/*/*/input")
	if len(dirs) == 0 {
		t.Fatal("no fixtures")
	}
	for _, dir := range dirs {
		objects, _ := input.Paths([]string{dir}, strings.NewReader(""), input.Options{})
		result := render.Run(objects, render.Options{})
		if _, err := Run(result, Query{Patches: true}); err != nil && !result.Findings.Failed() {
			t.Errorf("%s: %v", dir, err)
		}
		for _, o := range result.Generated {
			written := o.Build()
			if !o.Predicted {
				written = o.Mark(written)
			}
			s, root := subject{ID: o.ID, generated: o}, trace([]generate.Step{{Node: written}})
			fields := where(explainObject(result, s).Fields, func(f Field) bool { return f.Value != nil })
			if want := countLeaves(written); len(fields) != want {
				t.Errorf("%s: %s has %d fields explained, want %d", dir, o.ID, len(fields), want)
			}
			for _, f := range fields {
				path, _ := parseField(f.Path)
				if found := path.find(root); len(found.rest) > 0 || string(shown(mask.For(o.ID, written), f.Path, found.value)) != string(f.Value) {
					t.Errorf("%s: %s does not have %s: %s", dir, o.ID, f.Path, f.Value)
				}
			}
		}
	}
}
