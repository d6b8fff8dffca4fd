package golden

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func (c Case) readExpected(opts input.Options) ([]*object.Object, error) {
	opts.Rendered, opts.MaxBytes = true, input.DefaultMaxBytes*16
	found, findings := input.Paths([]string{c.expected()}, nil, opts)
	if findings.Failed() {
		return found, errors.New(findings[slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error })].String())
	}
	return found, nil
}

// streamOf returns the part of an expected object's key that its file decides.
func (c Case) streamOf(file string) objectKey {
	file = strings.TrimPrefix(file, filepath.ToSlash(c.expected())+"/")
	return objectKey{target: output.TargetOf(file), predicted: strings.HasPrefix(file, predictedFolder+"/")}
}

// expectedObjects parses only the documents that differ in their text from what is rendered, and keeps those as JSON.
func (c Case) expectedObjects(rendered objects) (objects, error) {
	if _, err := os.Stat(c.expected()); err != nil {
		return nil, fmt.Errorf("%s cannot be read; write it with --update: %w", c.expected(), errors.Unwrap(err))
	}
	var entries sync.Map // by the object that stands for each
	var files parallel.Cache[string, objectKey]
	streamOf := func(file string) objectKey { return files.Get(file, func() objectKey { return c.streamOf(file) }) }
	byText := rendered.byText()
	found, err := c.readExpected(input.Options{
		Recognize: func(file string, line int, document []byte) *object.Object {
			e := byText[textKey{streamOf(file), sha256.Sum256(document)}]
			if e == nil {
				return nil
			}
			place := &object.Object{ID: e.ID, File: file, Lines: true, Node: &node.Node{Line: line + 1}} // The first line is the separator.
			entries.Store(place, &entry{Manifest: e.Manifest, from: place, sameAs: e})
			return place
		},
		Keep: func(o *object.Object) *object.Object {
			text, place := node.JSON(o.Node), o.WithNode(&node.Node{Line: o.Node.Line})
			entries.Store(place, &entry{Manifest: object.Manifest{ID: o.ID, Build: func() *node.Node { return node.FromValidJSON(text) }}, from: place})
			return place
		},
	})
	expected := make(objects, len(found))
	for _, o := range found {
		e, _ := entries.Load(o)
		key := streamOf(o.File)
		key.id = o.ID
		expected.add(key, e.(*entry))
	}
	return expected, err
}

// textKey is a stream, and the digest of a document in it.
type textKey struct {
	stream objectKey
	digest [sha256.Size]byte
}

// byText leaves out the objects without a name, which only their order tells apart.
func (all objects) byText() map[textKey]*entry {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(key objectKey) bool { return key.id.Name == "" })
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	digests := parallel.Map(keys, func(key objectKey) [sha256.Size]byte {
		text := buffers.Get().(*[]byte)
		defer buffers.Put(text)
		*text = output.Document((*text)[:0], all[key].Manifest)
		return sha256.Sum256(*text)
	})
	byText := make(map[textKey]*entry, len(keys))
	for i, key := range keys {
		byText[textKey{objectKey{target: key.target, predicted: key.predicted}, digests[i]}] = all[key]
	}
	return byText
}
