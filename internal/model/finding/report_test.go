package finding

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPaintedTextKeepsUsersEscapesInert(t *testing.T) {
	var got strings.Builder
	err := WritePainted(&got, List{New(InvalidField, Place{File: "a", Line: 2}, "\x1b[2J").WithFix("f")}, true)
	if want := "\x1b[1ma:2\x1b[0m: \x1b[31merror InvalidField\x1b[0m: \\x1b[2J\n    \x1b[2mfix:\x1b[0m f\n"; err != nil || got.String() != want {
		t.Errorf("got %q, %v, want %q", got.String(), err, want)
	}
}

func TestPlacesInCIFormats(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct{ file, properties, uri string }{
		"relative":        {"./a/b.yaml", "file=a/b.yaml,line=3,", "a/b.yaml"},
		"below the dir":   {filepath.Join(dir, "a.yaml"), "file=a.yaml,line=3,", "a.yaml"},
		"outside the dir": {"/other/a.yaml", "file=/other/a.yaml,line=3,", "file:///other/a.yaml"},
		"punctuation":     {"a:b, 5%#?.yaml", "file=a%3Ab%2C 5%25#?.yaml,line=3,", "./a:b,%205%25%23%3F.yaml"},
		"line break":      {"a\n::b", "file=a%0A%3A%3Ab,line=3,", "./a%0A::b"},
		"stdin":           {stdinName, "", "stdin"},
		"no file":         {"", "", "."},
	} {
		t.Run(name, func(t *testing.T) {
			f := New(UnknownField, Place{File: c.file, Line: 3}, "100%%0A\n::error::x").WithFix("f")
			report := Report{Findings: List{f}, Dir: dir}
			var got strings.Builder
			err := report.Write(&got, GitHub, false)
			if want := "::warning " + c.properties + `title=UnknownField::100%250A\n::error::x%0Afix: f` + "\n"; err != nil || got.String() != want {
				t.Errorf("got %q, %v, want %q", got.String(), err, want)
			}
			if uri := report.location(f).Physical.Artifact.URI; uri != c.uri {
				t.Errorf("got URI %q, want %q", uri, c.uri)
			}
		})
	}
}

func TestSARIFKeepsToGitHubsLimit(t *testing.T) {
	report := Report{Findings: append(slices.Repeat(List{New(UnknownField, Place{}, "a")}, maxSARIFResults), New(InvalidField, Place{}, "b"))}
	run := report.sarif().Runs[0]
	if last := run.Results[len(run.Results)-1]; len(run.Results) != maxSARIFResults || last.Level != "error" || last.Locations[0].Physical.Region.StartLine != 1 {
		t.Errorf("got %d results, the last of them %+v", len(run.Results), last)
	}
	if notes := run.Invocations[0].Notifications; len(notes) != 1 || !strings.HasPrefix(notes[0].Message.Text, "1 result left out") {
		t.Errorf("got the notifications %+v", notes)
	}
}
