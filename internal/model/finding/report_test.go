package finding

import (
	"path/filepath"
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
		"stdin":           {stdinName, "", "."},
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
