package pluginbuild

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// File is a built module and where it belongs.
type File struct {
	Path   string
	Module []byte
	// Source is the Go file that it was built from.
	Source []byte
}

var unfitForFileName = regexp.MustCompile(`[^\w-]+`)

// Policy builds each entry's code in an AdmissionPolicy or a veradco configuration, for the folder dir.
// It returns the text with wasm in place of those entries' code and path, and writes nothing.
func (b Builder) Policy(ctx context.Context, name string, text []byte, dir string) ([]byte, []File, error) {
	documents, err := input.Documents(name, text)
	if err != nil {
		return nil, nil, err
	}
	var rewritten bytes.Buffer
	var files []File
	encoder := yaml.NewEncoder(&rewritten) // Unlike emit, it keeps the user's comments.
	encoder.SetIndent(2)
	for _, document := range documents {
		for _, entry := range entriesWithCode(input.AsPolicy(document)) {
			file, err := b.buildEntry(ctx, entry, dir, len(files)+1)
			if err != nil {
				return nil, nil, fmt.Errorf("%s:%d: %w", name, entry.Line, err)
			}
			files, document.Written = append(files, file), nil
		}
		if err := encoder.Encode(cmp.Or(document.Written, document.Node)); err != nil {
			return nil, nil, err
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%s has no plugin entry with code", name)
	}
	err = encoder.Close()
	return rewritten.Bytes(), files, err
}

func entriesWithCode(policy *object.Object) []*node.Node {
	if policy == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(node.Items(node.Get(policy.Node, "spec", "plugins"))),
		func(entry *node.Node) bool { return node.Text(entry, "code") == "" })
}

// buildEntry edits entry in place. Names need not be unique, so the file's starts with a number.
func (b Builder) buildEntry(ctx context.Context, entry *node.Node, dir string, number int) (File, error) {
	name := cmp.Or(unfitForFileName.ReplaceAllString(node.Text(entry, "name"), "-"), "plugin")
	source, err := wasm.Source(node.Text(entry, "code"))
	if err != nil {
		return File{}, fmt.Errorf("the code of %s is not base64: %w", name, err)
	}
	module, err := b.Build(ctx, name+".go", source)
	if err != nil {
		return File{}, err
	}
	file := File{Path: filepath.Join(dir, fmt.Sprintf("%d-%s.wasm", number, name)), Module: module, Source: source}
	place := node.From(schemas.WASMModule{File: file.Path, Digest: wasm.Digest(module), Memory: node.Text(entry, "wasm", "memory")})
	entry.Content = node.With(node.Without(node.Without(entry, "code"), "path"), place, "wasm").Content
	return file, nil
}
