// Command schemagen writes schemas/json and schemas/crds from the Go types in schemas. Run it with make generate.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/object"
)

const (
	sourceDir = "schemas"
	jsonDir   = "schemas/json"
	crdDir    = "schemas/crds"
)

func main() {
	if err := write(); err != nil {
		log.Fatal(err)
	}
}

func write() error {
	files, err := generate()
	if err != nil {
		return err
	}
	for _, path := range committed() {
		if files[path] == nil {
			err = errors.Join(err, os.Remove(path))
		}
	}
	for path, content := range files {
		err = errors.Join(err, os.WriteFile(path, content, 0o644)) //nolint:gosec // Source files are for all to read.
	}
	return err
}

// committed returns the paths of what an earlier run wrote.
func committed() []string {
	schemas, _ := filepath.Glob(jsonDir + "/*.json") // Only a bad pattern is an error.
	crds, _ := filepath.Glob(crdDir + "/*.yaml")
	return append(schemas, crds...)
}

// generate returns the content of each file by its path.
func generate() (map[string][]byte, error) {
	source, err := readSource()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	documents := map[string]any{"precast": source.anyInput()}
	for _, k := range kinds {
		schema := source.forEditors(k)
		schema.Version = draft
		documents[k.name()] = schema
		if k.isOwn() {
			crd := newCRD(k, source.reflect(k))
			files[filepath.Join(crdDir, crd.Name+".yaml")] = emit.Document([]byte(crdHeader), object.TreeOf(crd))
		}
	}
	for name, document := range documents {
		text, err := json.MarshalIndent(document, "", "  ")
		if err != nil {
			return nil, err
		}
		files[filepath.Join(jsonDir, name+".json")] = append(text, '\n')
	}
	return files, nil
}
