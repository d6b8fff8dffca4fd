// Package scaffold plans and writes the set-ups of `precast init`.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Plan is a set-up that is yet to be written.
type Plan struct {
	Dir   string
	Files []File
	// Warning is what the user must know before applying anything.
	Warning string
	Steps   []string
}

// File is a new file. Its path is relative to the plan's folder, with slashes.
type File struct {
	Path    string
	Content []byte
}

// values fill the templates.
type values struct {
	// Config and Function are the files of the RenderConfig and of kustomize's function config.
	Config, Function string
	Resources        []string
	Seal             object.ID
	// HasSeal says that the user's own RenderConfig names the seal.
	HasSeal bool
	// ProtectClusters is for a host that prunes, and does not run precast itself to say so.
	ProtectClusters bool
	// Path and Cases are the folders of the inputs and golden cases, from the top of the repository.
	Path, Cases string
	// spec is that of the user's own RenderConfig, or nil.
	spec *node.Node
}

// Setting returns the text of one of the user's settings, or "".
func (v values) Setting(path ...string) string { return node.Text(v.spec, path...) }

//go:embed templates
var templateFiles embed.FS

// expand uses delimiters that leave GitHub's expressions alone. Only a mistake in a template makes it panic.
func expand(name string, v values) string {
	templates := template.New("").Delims("[[", "]]").Funcs(template.FuncMap{"quote": strconv.Quote})
	var text strings.Builder
	if err := template.Must(templates.ParseFS(templateFiles, "templates/*")).ExecuteTemplate(&text, name, v); err != nil {
		panic(err)
	}
	return text.String()
}

func (p *Plan) add(path, name string, v values) {
	p.Files = append(p.Files, File{path, []byte(expand(name+".tmpl", v))})
}

func (p *Plan) step(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

// path returns a file's path as the user would write it.
func (p *Plan) path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// Describe tells what was written and what to do next.
func (p *Plan) Describe(w io.Writer) error {
	var text bytes.Buffer
	for _, file := range p.Files {
		fmt.Fprintf(&text, "created %s\n", p.path(file.Path))
	}
	if p.Warning != "" {
		fmt.Fprintf(&text, "\nWarning: %s\n", p.Warning)
	}
	text.WriteString("\nNext:\n")
	for i, step := range p.Steps {
		fmt.Fprintf(&text, "  %d. %s\n", i+1, step)
	}
	_, err := text.WriteTo(w)
	return err
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// argument spells a path for a command that the user will paste into a shell.
func argument(path string) string {
	if path = notAnOption(path); plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func notAnOption(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}
