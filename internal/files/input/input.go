// Package input turns files, folders, streams and ResourceLists into objects.
//
// A document that is silently dropped leads to a pruned object, so whatever might be a
// manifest is either read or reported. Only what is clearly something else is skipped.
package input

import (
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// StdinName is the file name of what is read from standard input.
const StdinName = "<stdin>"

// Options adjust a read. The zero value is ready to use.
type Options struct {
	// MaxBytes limits all inputs together; 0 means DefaultMaxBytes.
	MaxBytes int64
	// Keep may replace each object, as soon as it is parsed, by a smaller one or by nil.
	// It is called concurrently, and a second time for the items of a large list that
	// has to be parsed again as a whole.
	Keep func(*object.Object) *object.Object
	// Recognize may return the object of a YAML document whose text it knows, which is then not parsed. It is called concurrently.
	Recognize func(file string, line int, document []byte) *object.Object
	// Rendered also reads the files in a folder that `render -o` wrote.
	Rendered bool
	// Exclude holds gitignore patterns, which start from the working directory and from each named folder.
	Exclude []string
	// Kinds are those that the caller generates from. A document that resembles one is never skipped silently.
	Kinds []schema.GroupKind
}

// Source names the files, folders and streams of one run.
type Source struct {
	// Paths are files, folders with all that is below them, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// FS holds the paths. Nil means the disk.
	FS fs.FS
	// WorkDir is the working directory within FS.
	WorkDir string
}

func (s Source) filesystem() filesystem {
	if s.FS == nil {
		return disk{}
	}
	return virtual{s.FS}
}

// Read returns the objects in the order of the paths, and within a folder by file name.
func (s Source) Read(opts Options) ([]*object.Object, finding.List) {
	return s.List(opts).Read()
}

// Paths reads files and folders on disk, and stdin for "-".
func Paths(paths []string, stdin io.Reader, opts Options) ([]*object.Object, finding.List) {
	return Source{Paths: paths, Stdin: stdin}.Read(opts)
}

// FS reads the file or folder root of fsys as Paths would. Files are named by their path in fsys.
func FS(fsys fs.FS, root string, opts Options) ([]*object.Object, finding.List) {
	return Source{Paths: []string{root}, FS: fsys}.Read(opts)
}

// Stream reads r as a file of that name.
func Stream(name string, r io.Reader, opts Options) ([]*object.Object, finding.List) {
	walk := newWalk(Source{}, opts)
	walk.addStream(name, r)
	return walk.read()
}

// Documents parses a file as Stream does, but returns every document and list item, whether or not it is a valid manifest.
func Documents(name string, data []byte) ([]*object.Object, error) {
	run := newRun(Options{})
	read := (&source{run: run, name: name, named: true, unchecked: true}).read(data)
	return read.objects, run.finalFindings(read.findings).Err()
}

// ResourceList is the input that kustomize or kpt gives to a KRM function.
type ResourceList struct {
	Items          []*object.Object
	FunctionConfig *object.Object
	Results        []*node.Node
}

// ReadResourceList reads a function's input. Validating the items is left to kustomize or kpt, so each is
// returned unchanged, even a list or a document without a name. Keep does not see the function config.
func ReadResourceList(r io.Reader, opts Options) (ResourceList, finding.List) {
	run := newRun(opts)
	data, problem := run.readStream(StdinName, r)
	if problem != nil {
		return ResourceList{}, finding.List{*problem}
	}
	if !run.chargeSeparators(StdinName, data) {
		return ResourceList{}, run.finalFindings(nil)
	}
	read := (&source{run: run, name: StdinName, named: true, isFunctionInput: true}).read(data)
	findings := run.finalFindings(read.findings)
	if len(read.resourceLists) == 1 {
		list := read.resourceLists[0]
		list.Items = read.objects
		return list, findings
	}
	place := finding.Place{File: StdinName}
	switch {
	case len(read.resourceLists) > 1:
		findings.Add(finding.New(finding.InvalidResourceList, place, "the input holds %d ResourceLists, not one", len(read.resourceLists)))
	case len(findings) == 0:
		findings.Add(finding.New(finding.InvalidResourceList, place, "the input is empty, where a ResourceList was expected"))
	}
	return ResourceList{}, findings.Sorted()
}
