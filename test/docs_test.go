package test

import (
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/testenv"
)

var updateDocs = flag.Bool("update-docs", false, "write each console block's real output into the manual")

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

func fenced(language string) *regexp.Regexp {
	return regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```$")
}

// A page's console blocks run in one folder.
func TestManualShowsRealOutput(t *testing.T) {
	path := pathWith(testenv.Binary(t, "precast"))
	eachPage(t, func(t *testing.T, file, text string) {
		dir := readersFolder(t)
		replayed := fenced("console").ReplaceAllStringFunc(text, func(block string) string {
			actual := "```console\n" + replay(t, block, dir, path) + "```"
			if actual != block && !*updateDocs {
				t.Errorf("the page shows\n%s\nbut that gives\n%s\nrun: go test ./test -run Manual -update-docs", block, actual)
			}
			return actual
		})
		if *updateDocs && replayed != text {
			writeFile(t, file, []byte(replayed))
		}
	})
}

func replay(t *testing.T, block, dir, path string) string {
	t.Helper()
	var transcript strings.Builder
	for line := range strings.Lines(block) {
		if script, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			transcript.WriteString(line)
			shell := exec.Command("sh", "-c", script)
			shell.Dir, shell.Env, shell.Stdout, shell.Stderr = dir, append(os.Environ(), path), &transcript, &transcript
			// A page may show a refusal or a difference, but not a command that is wrong.
			if err := shell.Run(); err != nil && shell.ProcessState.ExitCode() != 1 {
				t.Errorf("%s: %v", strings.TrimSpace(script), err)
			}
		}
	}
	return transcript.String()
}

func TestManualShowsValidYAML(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range fenced("yaml").FindAllStringSubmatch(text, -1) {
			for decoder := yaml.NewDecoder(strings.NewReader(block[1])); ; {
				if err := decoder.Decode(new(any)); errors.Is(err, io.EOF) {
					break
				} else if err != nil {
					t.Fatalf("%v in\n%s", err, block[1])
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
