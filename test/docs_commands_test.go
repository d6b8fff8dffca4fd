package test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/manual"
)

var updateDocs = flag.Bool("update-docs", false, "write each console block's real output into the manual")

var ourCommand = regexp.MustCompile(`(?m)(?:^ *|\| )(precast(?:-shim)? [^|>#\n]*)`)

// Each page's commands run in order, in the folder that the tutorial leaves.
func TestManualShowsCommandsThatWork(t *testing.T) {
	programs := []string{testenv.Binary(t, "precast"), testenv.Binary(t, "precast-shim"), testenv.Tool(t, "kubectl"), testenv.Tool(t, "kustomize")}
	eachPage(t, func(t *testing.T, file, text string) {
		reader := manual.NewReader(t, t.TempDir(), programs...)
		check(t, os.CopyFS(filepath.Join(reader.Dir, "examples"), os.DirFS(filepath.Join(testenv.Root(t), "examples"))))
		if filepath.Base(file) != "tutorial.md" {
			reader.Follow(manual.Page(t, "tutorial.md"))
		}

		actual := reader.Follow(text)
		if actual != text && *updateDocs {
			writeFile(t, file, []byte(actual))
		} else if actual != text {
			t.Errorf("the page shows other output than its commands give:\n%s\nrun: go test ./test -run Manual -update-docs", actual)
		}

		// Of the commands that cannot run here, the names and flags must exist.
		for _, script := range manual.Blocks(text, "sh") {
			for _, command := range ourCommand.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", ""), -1) {
				// A group of commands answers an unknown one with its own help.
				if strings.Contains(reader.Run(command[1]+" --help", 0), "Available Commands:") {
					t.Errorf("there is no command %s", command[1])
				}
			}
		}
	})
}
