package importer

import (
	"reflect"
	"strings"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
)

// File is one file of a starting folder.
type File struct {
	Name    string
	Content []byte
}

const externalHeader = "# Copies of live objects that belong to other tools. precast reads them, and never writes them.\n"

// Files returns the result as the files of a folder.
func (r *Result) Files() []File {
	files := []File{{"precast.yaml", stream(adopt.Config(r.Settings))}}
	if !reflect.ValueOf(r.Pins).IsZero() {
		files = append(files, File{"adoption.yaml", stream(adopt.Adoption(r.Pins))})
	}
	for _, o := range r.Inputs {
		files = append(files, File{strings.ToLower(o.Kind) + "-" + o.Name + ".yaml", stream(o.Node)})
	}
	for _, copies := range r.External {
		if len(copies.Objects) > 0 {
			files = append(files, File{copies.Name + ".yaml", append([]byte(externalHeader), Stream(copies.Objects)...)})
		}
	}
	return files
}

// Stream returns objects as YAML documents.
func Stream(objects []*object.Object) []byte { return stream(treesOf(objects)...) }

func treesOf(objects []*object.Object) (trees []*node.Node) {
	for _, o := range objects {
		trees = append(trees, o.Node)
	}
	return trees
}

func stream(trees ...*node.Node) (out []byte) {
	for i, n := range trees {
		if i > 0 {
			out = append(out, "---\n"...)
		}
		out = emit.Document(out, n)
	}
	return out
}
