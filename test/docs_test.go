package test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/manual"
)

// eachPage runs a subtest for the README and each page of the manual.
func eachPage(t *testing.T, test func(t *testing.T, file, text string)) {
	t.Helper()
	pages, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	check(t, err)
	for _, file := range append(pages, filepath.Join(testenv.Root(t), "README.md")) {
		text, err := os.ReadFile(file)
		check(t, err)
		t.Run(filepath.Base(file), func(t *testing.T) { test(t, file, string(text)) })
	}
}

func TestManualShowsValidYAML(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range manual.Blocks(text, "yaml") {
			for decoder := yaml.NewDecoder(strings.NewReader(block)); ; {
				if err := decoder.Decode(new(any)); errors.Is(err, io.EOF) {
					break
				} else if err != nil {
					t.Fatalf("%v in\n%s", err, block)
				}
			}
		}
	})
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n -]`)
	eachPage(t, func(t *testing.T, file, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := file
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(file), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", match[0], err)
			} else if match[2] != "" {
				page, err := os.ReadFile(target)
				check(t, err)
				anchors := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(page)), ""), " ", "-")
				if !strings.Contains(anchors, "\n-"+match[2]+"\n") {
					t.Errorf("%s: there is no such heading", match[0])
				}
			}
		}
	})
}

func TestManualStaysShort(t *testing.T) {
	words := 0
	eachPage(t, func(_ *testing.T, file, text string) {
		if filepath.Base(file) != "codes.md" {
			words += len(strings.Fields(text))
		}
	})
	if words > 25000 {
		t.Errorf("the manual has %d words without the page of codes; keep it within 25,000", words)
	}
}
