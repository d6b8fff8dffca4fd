// Package undo edits an input so that the next pass can undo it.
//
// Under kpt, precast's output is its next input. An edit therefore leaves a record in
// the annotation precast.dev/original: a JSON list of {path, was, wrote}, where was is
// the replaced value, if there was one, and wrote is a digest of the new one. A removal
// has removedAt, its place in its list, instead of wrote.
package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

type record struct {
	Path node.Path       `json:"path"`
	Was  json.RawMessage `json:"was,omitempty"`
	// Wrote tells precast's value from one that the user has put there since.
	Wrote     string `json:"wrote,omitempty"`
	RemovedAt *int   `json:"removedAt,omitempty"`
}

// Set returns the input with value at path, and a record of what it replaced.
func Set(o *object.Object, path node.Path, value *node.Node) *object.Object {
	return Edit(o, Change{Path: path, Value: value})
}

// Edit returns the input with the change, and a record of it.
// The input's own record, if it has one, must come from Edit.
func Edit(o *object.Object, c Change) *object.Object {
	old := get(o.Node, c.Path)
	if node.Equal(old, c.Value) {
		return o
	}
	if list, last := split(c.Path); isItem(last) && !node.IsList(get(o.Node, list)) {
		o = Set(o, list, node.List()) // With a record of its own, the list is removed together with its last item.
	}
	edited := c.Apply(o.Node)
	if edited == o.Node {
		return o
	}
	entry := record{Path: c.Path}
	if old != nil {
		entry.Was = sortedJSON(old)
	}
	if c.Value != nil {
		entry.Wrote = digest(c.Value)
	} else {
		_, last := split(Resolve(o.Node, c.Path))
		index, _ := strconv.Atoi(last) // A field has no index, and needs none.
		entry.RemovedAt = &index
	}
	records, _ := read(o)
	return o.WithNode(object.WithAnnotation(edited, object.OriginalAnnotation, string(node.JSON(node.From(append(records, entry))))))
}

// Restore returns the input as it was before any Edit. A value that the user has changed since stays.
// A list item that precast added belongs to precast, like a generated object, and is removed even if it was changed.
func Restore(o *object.Object) (*object.Object, error) {
	records, err := read(o)
	if err != nil || records == nil {
		return o, err
	}
	n := o.Node
	for _, entry := range slices.Backward(records) {
		if entry.RemovedAt != nil && get(o.Node, entry.Path) != nil {
			continue // The user has put it back.
		}
		if n, err = entry.undo(n); err != nil {
			return o, err
		}
	}
	return o.WithNode(object.WithoutAnnotations(n, func(key string) bool { return key == object.OriginalAnnotation })), nil
}

func (r record) undo(n *node.Node) (*node.Node, error) {
	_, last := split(r.Path)
	current := get(n, r.Path)
	untouched := current != nil && digest(current) == r.Wrote
	if r.Was == nil {
		if untouched || current != nil && isItem(last) {
			return node.Without(n, Resolve(n, r.Path)...), nil
		}
		return n, nil
	}
	was, err := node.FromJSON(r.Was)
	switch {
	case err != nil:
		return n, err
	case r.RemovedAt != nil && isItem(last):
		return insert(n, r.Path, *r.RemovedAt, was), nil
	case r.RemovedAt != nil || untouched:
		return Change{Path: r.Path, Value: was}.Apply(n), nil
	}
	return n, nil
}

func read(o *object.Object) ([]record, error) {
	text := o.Annotation(object.OriginalAnnotation)
	if text == "" {
		return nil, nil
	}
	var records []record
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&records); err != nil {
		return nil, err
	}
	for _, r := range records {
		switch {
		case len(r.Path) == 0 || r.Wrote == "" && r.RemovedAt == nil:
			return nil, errors.New("an entry lacks path or wrote")
		case r.RemovedAt != nil && (*r.RemovedAt < 0 || r.Was == nil):
			return nil, errors.New("a removal lacks was, or its place is negative")
		}
	}
	return records, nil
}

// sortedJSON does not depend on key order, which hosts change.
func sortedJSON(n *node.Node) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(node.JSON(n)))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // It is JSON by construction, and so is its value.
	sorted, _ := json.Marshal(value)
	return sorted
}

func digest(n *node.Node) string {
	sum := sha256.Sum256(sortedJSON(n))
	return hex.EncodeToString(sum[:6])
}
