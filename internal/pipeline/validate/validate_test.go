package validate

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// patch sets one field, and is named after its key.
type patch struct{ key, field, value string }

// agent returns the Deployment of a cluster after some patches.
func agent(tb testing.TB, name string, patches ...patch) *generate.Object {
	tb.Helper()
	tree := with(tb, parse(tb, deployment), "metadata.name", name)
	steps := []generate.Step{{Cause: generate.Cause{Kind: generate.ByDefault, Name: "template"}, Node: tree}}
	for _, p := range patches {
		tree = with(tb, tree, p.field, p.value)
		cause := generate.Cause{Kind: generate.ByPatch, Name: p.key, Place: finding.Place{File: p.key + ".yaml"}}
		steps = append(steps, generate.Step{Cause: cause, Node: tree})
	}
	return &generate.Object{
		ID:      object.New(tree).ID,
		Source:  &object.Object{ID: object.ID{Kind: "Cluster", Name: name}, File: "clusters.yaml"},
		Build:   func() *node.Node { return tree },
		History: func() []generate.Step { return steps },
	}
}

func changed(o *generate.Object, change func(*generate.Object)) *generate.Object {
	change(o)
	return o
}

func TestObjects(t *testing.T) {
	negative, harmless := patch{"bad", "spec.replicas", "-1"}, patch{"harmless", "spec.paused", "true"}
	const blamed = "bad.yaml: error InvalidField: patch bad makes Deployment/default/a "
	shaped := func(o *generate.Object) { o.Shape = "same" }
	noHistory := func(o *generate.Object) { o.History = nil }
	for _, test := range []struct {
		name    string
		objects []*generate.Object
		want    []string
	}{
		{
			"the patch among others",
			[]*generate.Object{agent(t, "a", harmless, negative, harmless)},
			[]string{blamed + "invalid: spec.replicas: -1 is negative"},
		},
		{"mended by a later patch", []*generate.Object{agent(t, "a", negative, patch{"mend", "spec.replicas", "1"})}, nil},
		{"mended and broken again", []*generate.Object{
			agent(t, "a", patch{"early", "spec.replicas", "-1"}, patch{"mend", "spec.replicas", "1"}, negative),
		}, []string{blamed}},
		{"moved by a later patch", []*generate.Object{agent(t, "a",
			patch{"bad", container + "imagePullPolicy", "x"},
			patch{"prepend", pod + "containers", "[{name: side, image: a}, {name: main, image: web, imagePullPolicy: x}]"},
		)}, []string{blamed + "invalid: spec.template.spec.containers[1].imagePullPolicy"}},
		{
			"two causes",
			[]*generate.Object{agent(t, "a", negative, patch{"typo", "spec.pause", "true"})},
			[]string{blamed, "typo.yaml: error InvalidField: patch typo makes Deployment/default/a invalid: spec.pause: unknown field"},
		},
		{"one cause in many objects", []*generate.Object{
			changed(agent(t, "a", negative), shaped), changed(agent(t, "b", negative), shaped), agent(t, "c", harmless, negative), agent(t, "d"),
		}, []string{blamed + "and 2 more invalid"}},
		{
			"a cause without a place",
			[]*generate.Object{agent(t, "A")},
			[]string{"clusters.yaml: error InvalidField: Cluster/A: default template makes Deployment/default/A invalid: metadata.name"},
		},
		{
			"no history",
			[]*generate.Object{changed(agent(t, "a", negative), noHistory), changed(agent(t, "b", negative), noHistory)},
			[]string{"Cluster/a: the generated Deployment/default/a would be invalid", "Cluster/b: the generated"},
		},
		{
			"namespace",
			[]*generate.Object{agent(t, "a", patch{"bad", "metadata.namespace", "a.b"})},
			[]string{`metadata.namespace: "a.b" is not a valid name`},
		},
		{
			"duplicate",
			[]*generate.Object{agent(t, "a"), changed(agent(t, "a"), func(o *generate.Object) { o.Source.Name = "b" })},
			[]string{"DuplicateObject: Cluster/b: Deployment/default/a is generated twice: for Cluster/a (clusters.yaml) and for Cluster/b"},
		},
		{"same name in another target", []*generate.Object{agent(t, "a"), changed(agent(t, "a"), func(o *generate.Object) { o.Target = "Cluster/x/y" })}, nil},
		{"predicted is checked, but no duplicate", []*generate.Object{
			agent(t, "a"), changed(agent(t, "a", negative), func(o *generate.Object) { o.Predicted = true }),
		}, []string{blamed}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := Objects(test.objects).Sorted()
			if !slices.EqualFunc(got, test.want, func(f finding.Finding, want string) bool { return strings.Contains(f.String(), want) }) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func fleet(tb testing.TB, size, shapes int, builds *atomic.Int32) []*generate.Object {
	tb.Helper()
	model := agent(tb, "a")
	objects := make([]*generate.Object, size)
	for i := range objects {
		o := *model
		o.Name, o.Shape = "agent-"+strconv.Itoa(i), strconv.Itoa(i%shapes)
		o.Build = func() *node.Node { builds.Add(1); return model.Build() }
		o.History = func() []generate.Step { tb.Error("asked for the history of a valid object"); return nil }
		objects[i] = &o
	}
	return objects
}

func TestEachShapeIsBuiltOnce(t *testing.T) {
	var builds atomic.Int32
	if findings := Objects(fleet(t, 100, 3, &builds)); len(findings) > 0 || builds.Load() != 3 {
		t.Errorf("got %d builds and %q, want 3 and no findings", builds.Load(), findings)
	}
}

func BenchmarkFleet(b *testing.B) {
	objects := fleet(b, 200_000, 4, new(atomic.Int32))
	b.Run("all", func(b *testing.B) {
		for b.Loop() {
			Objects(objects)
		}
	})
	b.Run("duplicates alone", func(b *testing.B) {
		for b.Loop() {
			duplicates(objects)
		}
	})
}
