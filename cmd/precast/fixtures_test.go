package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"precast.dev/precast/internal/pipeline/registry"
)

func concatenated(t *testing.T, patterns ...string) string {
	t.Helper()
	var all strings.Builder
	for _, pattern := range patterns {
		files, err := filepath.Glob(pattern)
		if err != nil || len(files) == 0 {
			t.Fatalf("%s matches no file: %v", pattern, err)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			all.Write(text)
		}
	}
	return all.String()
}

func TestEveryCodeIsProvoked(t *testing.T) {
	expectations := concatenated(t, "../../fixtures/*/*/expected/findings.txt", "testdata/script/*.txtar")
	// A warning that only Argo CD's plugin raises is seen there as an error.
	expectations += strings.ReplaceAll(concatenated(t, "../../test/argocd_test.go"), "error ", "warning ")
	for _, meaning := range registry.Catalogue() {
		if !regexp.MustCompile(string(meaning.Severity) + " " + string(meaning.Code) + `\b`).MatchString(expectations) {
			t.Errorf("no fixture or script expects %s %s", meaning.Severity, meaning.Code)
		}
	}
}

const codesPage = "../../docs/codes.md"

// The page is prose, and then the table that the catalogue gives.
func TestManualListsEveryCode(t *testing.T) {
	const head = "| Code | Severity | Cause | Fix |\n|---|---|---|---|\n"
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`).Replace
	var table strings.Builder
	for _, m := range registry.Catalogue() {
		table.WriteString("| `" + string(m.Code) + "` | " + string(m.Severity) + " | " + cell(m.Cause) + " | " + cell(m.Fix) + " |\n")
	}
	prose, rows, _ := strings.Cut(concatenated(t, codesPage), head)
	if *update {
		if err := os.WriteFile(codesPage, []byte(prose+head+table.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if rows != table.String() {
		t.Errorf("%s differs from the catalogue; run: go test ./cmd/precast -run %s -update", codesPage, t.Name())
	}
}
