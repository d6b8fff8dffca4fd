package finding

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/object"
)

func TestWriteText(t *testing.T) {
	hosted := object.New(kyaml.MustParse("kind: Pod\nmetadata: {name: a, namespace: ns}\nspec:\n  image: x\n").YNode())
	hosted.File = "a.yaml"
	read := *hosted
	read.Lines = true
	for name, c := range map[string]struct {
		place Place
		text  string
		want  string
	}{
		"a field":              {At(&read, "spec", "image"), "m", "a.yaml:4: error InvalidField: Pod/ns/a spec.image: m\n    fix: m\n"},
		"a missing field":      {At(&read, "spec", "tag"), "m", "a.yaml:3: error InvalidField: Pod/ns/a spec.tag: m\n    fix: m\n"},
		"a host's stream":      {At(hosted), "m", "a.yaml: error InvalidField: Pod/ns/a: m\n    fix: m\n"},
		"no object":            {At(nil, "spec"), "m", "error InvalidField: spec: m\n    fix: m\n"},
		"users' text is inert": {Place{File: "a\rb"}, "%s\n\x1b[2J", `a\rb: error InvalidField: %s\n\x1b[2J` + "\n    fix: " + `%s\n\x1b[2J` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			if err := WriteText(&got, List{New(InvalidField, c.place, "%s", c.text).WithFix("%s", c.text)}); err != nil || got.String() != c.want {
				t.Errorf("got %q, %v\nwant %q", got.String(), err, c.want)
			}
		})
	}
}

func TestWriteTextReportsAClosedStream(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(io.ErrShortWrite)
	if err := WriteText(writer, List{New(InvalidField, Place{}, "m")}); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
}

func TestSortedIgnoresOrderAndRepeats(t *testing.T) {
	last := New(InvalidField, Place{File: "b", Line: 10}, "m")
	want := List{
		{Severity: Info, Place: Place{File: "z"}},
		New(UnknownField, Place{File: "z"}, "m"),
		New(InvalidField, Place{File: "a", Line: 99}, "m"),
		New(InvalidField, Place{File: "b", Line: 9}, "m"),
		last.WithFix("one fix"),
		last.WithFix("the other"),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		list := slices.Concat(want, want)
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		before := slices.Clone(list)
		if got := list.Sorted(); !slices.Equal(got, want) || !slices.Equal(list, before) {
			t.Fatalf("got %v, or the list changed\nwant %v", got, want)
		}
	}
}

func TestOnlyErrorsFail(t *testing.T) {
	list := List{New(UnknownField, Place{}, "m")}
	if list.Failed() || list.Count(Warning) != 1 {
		t.Errorf("%v is not one warning", list)
	}
	if list.Add(New(InvalidField, Place{}, "m")); !list.Failed() {
		t.Errorf("%v does not fail", list)
	}
}

func TestEveryCodeHasACauseAndAFix(t *testing.T) {
	for _, meaning := range Core {
		f := New(meaning, Place{}, "m")
		if meaning.Cause == "" || f.Fix == "" || !slices.Contains(severities, f.Severity) {
			t.Errorf("%+v is incomplete", meaning)
		}
	}
}

func TestWording(t *testing.T) {
	names := strings.Split("abcdefghij", "")
	for want, got := range map[string]string{
		"": Enumerate(nil), "a": Enumerate(names[:1]), "a, b and c": Enumerate(names[:3]),
		"a, b, c, d, e, f, g and h": Enumerate(names[:8]), "a, b, c, d, e, f, g, h and 2 more": Enumerate(names),
		"0 agents": Plural(0, "agent"), "1 agent": Plural(1, "agent"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
