package pluginbuild

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// File is a built module and where it belongs.
type File struct {
	Path   string
	Module []byte
}

var unfitForFileName = regexp.MustCompile(`[^\w-]+`)

// Policy builds each entry's code in an AdmissionPolicy or a veradco configuration, for the folder dir.
// It returns the text with wasm in place of those entries' code and path, and writes nothing.
func Policy(ctx context.Context, name string, text []byte, dir string) ([]byte, []File, error) {
	var rewritten bytes.Buffer
	var files []File
	encoder := yaml.NewEncoder(&rewritten) // Unlike emit, it keeps the user's comments.
	encoder.SetIndent(2)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, entry := range entriesWithCode(document.Content[0]) {
			file, err := buildEntry(ctx, entry, dir, len(files)+1)
			if err != nil {
				return nil, nil, fmt.Errorf("%s:%d: %w", name, entry.Line, err)
			}
			files = append(files, file)
		}
		if err := encoder.Encode(&document); err != nil {
			return nil, nil, err
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%s has no plugin entry with code", name)
	}
	err := encoder.Close()
	return rewritten.Bytes(), files, err
}

func entriesWithCode(root *node.Node) (entries []*node.Node) {
	switch node.Text(root, "kind") {
	case schemas.KindAdmissionPolicy:
		root = node.Get(root, "spec")
	case "": // veradco's configuration has no kind.
	default:
		return nil
	}
	for _, entry := range node.Items(node.Get(root, "plugins")) {
		if node.Text(entry, "code") != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// buildEntry edits entry in place. Names need not be unique, so the file's starts with a number.
func buildEntry(ctx context.Context, entry *node.Node, dir string, number int) (File, error) {
	name := cmp.Or(unfitForFileName.ReplaceAllString(node.Text(entry, "name"), "-"), "plugin")
	source, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Text(entry, "code")), ""))
	if err != nil {
		return File{}, fmt.Errorf("the code of %s is not base64: %w", name, err)
	}
	module, err := BuildNamed(ctx, name+".go", source)
	if err != nil {
		return File{}, err
	}
	file := File{Path: filepath.Join(dir, fmt.Sprintf("%d-%s.wasm", number, name)), Module: module}
	place := node.From(schemas.WASMModule{File: file.Path, Digest: wasm.Digest(module), Memory: node.Text(entry, "wasm", "memory")})
	entry.Content = node.With(node.Without(node.Without(entry, "code"), "path"), place, "wasm").Content
	return file, nil
}
