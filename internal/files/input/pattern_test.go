package input

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestExcludeMatchesAsGitDoes(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Chdir(t.TempDir())
	git := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "git", args...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init")
	for _, name := range []string{"a.yaml", "b.json", "#c.yaml", "!d.yaml", "x/a.yaml", "x/y/a.yaml", "x/y/z/b.json", "y/a.yaml", "y/x/e.yaml", "f.yaml/g.yaml"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, patterns := range [][]string{
		{"a.yaml"},
		{"/a.yaml"},
		{"x"},
		{"x/"},
		{"/x"},
		{"x/y"},
		{"*.yaml/"},
		{"x/*"},
		{"x/**"},
		{"**/y"},
		{"x/**/a.yaml"},
		{"*/a.yaml"},
		{"[ab].*"},
		{"[!a].*"},
		{"?.json"},
		{"#c.yaml"},
		{`\#c.yaml`},
		{`\!d.yaml`},
		{"a.yaml  "},
		{"**"},
		{""},
		{"*.yaml", "!a.yaml"},
		{"x", "!x/a.yaml"},
		{"x/*", "!x/y"},
		{"/*", "!/x"},
		{"*", "!*/", "!*.json"},
		{"x/**", "!x/a.yaml"},
	} {
		if err := os.WriteFile(".git/patterns", []byte(strings.Join(patterns, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		want := strings.Fields(git("ls-files", "--others", "--exclude-from=.git/patterns"))
		var got []string
		for _, f := range (Source{Paths: []string{"."}}).List(Options{Exclude: patterns}).walk.files {
			got = append(got, f.Name)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%q leaves %q, and in Git %q", patterns, got, want)
		}
	}
}
