package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```$")
	ourCommand = regexp.MustCompile(`(?m)(?:^ *|\| )(precast(?:-shim)? [^|>#\n]*)`)
	// needsMore matches a block that takes a cluster, a checkout, another tool, or a file or name of the reader's.
	needsMore = regexp.MustCompile(`precast-shim|kubectl (apply|create|delete|get|scale)|\b(make|go|kpt|skopeo|tar|OLD|DIR|manager\.yaml)\b|--git`)
)

// A page's sh blocks run in the folder that its console blocks get. Of one that needs more, the commands and flags must exist.
func TestManualShowsCommandsThatWork(t *testing.T) {
	env := append(os.Environ(), pathWith(testenv.Binary(t, "precast"), testenv.Binary(t, "precast-shim"), testenv.Tool(t, "kubectl"),
		testenv.Tool(t, "kustomize")))
	eachPage(t, func(t *testing.T, _, text string) {
		dir := readersFolder(t)
		run := func(script string) string {
			shell := exec.Command("sh", "-ec", script)
			shell.Dir, shell.Env = dir, env
			out, err := shell.CombinedOutput()
			if err != nil {
				t.Errorf("%s: %v\n%s", script, err, out)
			}
			return string(out)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script := strings.ReplaceAll(block[1], "\\\n", "")
			if !needsMore.MatchString(script) {
				run(script)
				continue
			}
			for _, command := range ourCommand.FindAllStringSubmatch(script, -1) {
				// A group of commands answers an unknown one with its own help.
				if help := run(command[1] + " --help"); strings.Contains(help, "Available Commands:") {
					t.Errorf("there is no command %s", command[1])
				}
			}
		}
	})
}

func pathWith(programs ...string) string {
	var dirs []string
	for _, program := range programs {
		dirs = append(dirs, filepath.Dir(program))
	}
	return "PATH=" + strings.Join(append(dirs, os.Getenv("PATH")), string(os.PathListSeparator))
}

// readersFolder has examples/ and, as fleet/, the example fleet.
func readersFolder(t *testing.T) string {
	t.Helper()
	dir, examples := t.TempDir(), filepath.Join(testenv.Root(t), "examples")
	check(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examples)))
	check(t, os.CopyFS(filepath.Join(dir, "fleet"), os.DirFS(filepath.Join(examples, "fleet"))))
	return dir
}
