// Package output writes a render as a stream or as a tree of files.
package output

import (
	"io"
	"runtime"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/object"
)

// Stream writes manifests as one YAML stream.
func Stream(w io.Writer, manifests []object.Manifest) error { return Each(w, manifests, Document) }

// Document appends a manifest as a document that may follow any other.
func Document(out []byte, m object.Manifest) []byte {
	return m.AppendYAML(append(out, "---\n"...))
}

const (
	itemsPerBatch  = 64
	batchesPerCore = 4
)

// Each writes what encode appends for each item, in order. It encodes on all cores, and holds only a few batches at a time.
func Each[Item any](w io.Writer, items []Item, encode func([]byte, Item) []byte) error {
	type batch struct {
		items []Item
		text  []byte
	}
	batches := make([]*batch, batchesPerCore*runtime.GOMAXPROCS(0))
	for i := range batches {
		batches[i] = new(batch)
	}
	for round := range slices.Chunk(items, itemsPerBatch*len(batches)) {
		used := 0
		for share := range slices.Chunk(round, itemsPerBatch) {
			batches[used].items = share
			used++
		}
		texts := parallel.Map(batches[:used], func(b *batch) []byte {
			b.text = b.text[:0]
			for _, item := range b.items {
				b.text = encode(b.text, item)
			}
			return b.text
		})
		for _, text := range texts {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}
