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

var (
	unfitForFileName = regexp.MustCompile(`[^\w-]+`)
	// trailingSpace would turn a literal block into one quoted line. The encoder leaves it only in comments, as it quotes a value that has any.
	trailingSpace = regexp.MustCompile(`(?m) +$`)
)

// Policy builds each entry's code in an AdmissionPolicy, a veradco configuration or a ConfigMap that holds one, for the folder dir.
// It returns the text with wasm in place of those entries' code and path, and writes nothing.
func (b Builder) Policy(ctx context.Context, name string, text []byte, dir string) ([]byte, []File, error) {
	documents, err := input.Documents(name, text)
	if err != nil {
		return nil, nil, err
	}
	var files []File
	rewritten, err := rewrite(name, documents, func(entry *node.Node) error {
		file, err := b.buildEntry(ctx, entry, dir, len(files)+1)
		files = append(files, file)
		return err
	})
	switch {
	case err != nil:
		return nil, nil, err
	case len(files) == 0:
		return nil, nil, fmt.Errorf("%s has no plugin entry with code", name)
	}
	return rewritten, files, nil
}

// rewrite returns the documents as text, after build has edited each entry with code.
func rewrite(name string, documents []*object.Object, build func(entry *node.Node) error) ([]byte, error) {
	var rewritten bytes.Buffer
	encoder := yaml.NewEncoder(&rewritten) // Unlike emit, it keeps the user's comments.
	encoder.SetIndent(2)
	for _, document := range documents {
		for _, entry := range entriesWithCode(input.AsPolicy(document)) {
			if err := build(entry); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, entry.Line, err)
			}
			document.Written = nil
		}
		for key, value := range node.Fields(node.Get(document.Node, "data")) {
			held, err := input.Documents(key, []byte(value.Value)) // Most values are no configuration, or no YAML at all.
			if !document.Is("", "ConfigMap") || err != nil || len(held) != 1 || len(entriesWithCode(input.AsPolicy(held[0]))) == 0 {
				continue
			}
			text, err := rewrite(key, held, build)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, value.Line, err)
			}
			value.Value, document.Written = trailingSpace.ReplaceAllString(string(text), ""), nil
		}
		if err := encoder.Encode(cmp.Or(document.Written, document.Node)); err != nil {
			return nil, err
		}
	}
	if len(documents) == 0 {
		return nil, nil // An encoder cannot close an empty stream.
	}
	err := encoder.Close()
	return rewritten.Bytes(), err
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
