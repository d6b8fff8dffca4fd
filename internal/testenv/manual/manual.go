// Package manual lets tests follow the pages of the manual as a reader would.
package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w+)\n(.*?)^ *```$")
	// needsMore matches a script that takes a cluster, a checkout, another tool, or a file or name of the reader's.
	needsMore = regexp.MustCompile(`precast-shim|kubectl (apply|create|delete|get|scale)|\b(make|go|kpt|skopeo|tar|OLD|DIR)\b|--git`)
)

// Page returns the text of a page in docs/.
func Page(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(tb), "docs", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// Section returns the text below a second-level heading.
func Section(page, heading string) string {
	_, text, _ := strings.Cut(page, "\n## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// Blocks returns the code blocks of one language.
func Blocks(text, language string) (blocks []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// Reader has a shell in one folder, and no cluster.
type Reader struct {
	Dir  string
	tb   testing.TB
	path string
}

// NewReader returns a Reader who has the programs on PATH.
func NewReader(tb testing.TB, dir string, programs ...string) Reader {
	tb.Helper()
	return Reader{Dir: dir, tb: tb, path: Path(programs...)}
}

// Path returns the environment entry by which a shell finds the programs first.
func Path(programs ...string) string {
	path := os.Getenv("PATH")
	for _, program := range programs {
		path = filepath.Dir(program) + string(os.PathListSeparator) + path
	}
	return "PATH=" + path
}

// Follow runs a page's console blocks, and the sh blocks that need nothing else, in order.
// It returns the page with the real output in each console block.
func (r Reader) Follow(page string) string {
	r.tb.Helper()
	return codeBlock.ReplaceAllStringFunc(page, func(block string) string {
		match := codeBlock.FindStringSubmatch(block)
		switch language, text := match[1], match[2]; {
		case language == "console":
			return "```console\n" + r.replay(text) + "```"
		case language == "sh" && !needsMore.MatchString(text):
			r.Run(text, 0)
		}
		return block
	})
}

func (r Reader) replay(block string) string {
	r.tb.Helper()
	var transcript strings.Builder
	for line := range strings.Lines(block) {
		if script, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			exitCodes := []int{0}
			if strings.HasPrefix(script, "precast diff ") {
				exitCodes = append(exitCodes, 1)
			}
			transcript.WriteString(line + r.Run(script, exitCodes...))
		}
	}
	return transcript.String()
}

// Run returns all that a script prints. The test fails unless it ends with one of the exit codes.
func (r Reader) Run(script string, exitCodes ...int) string {
	r.tb.Helper()
	shell := exec.CommandContext(r.tb.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = r.Dir, append(os.Environ(), r.path)
	out, err := shell.CombinedOutput()
	if !slices.Contains(exitCodes, shell.ProcessState.ExitCode()) {
		r.tb.Errorf("%s: %v\n%s", strings.TrimSpace(script), err, out)
	}
	return string(out)
}
