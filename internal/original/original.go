// Package original edits an input so that the next pass can undo it.
//
// Under kpt, precast's output is its next input. An edit therefore leaves a record in
// the annotation precast.dev/original: a JSON list of {path, was, wrote}, where was is
// the replaced value, if there was one, and wrote is a digest of the new one.
package original

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

type record struct {
	Path node.Path       `json:"path"`
	Was  json.RawMessage `json:"was,omitempty"`
	// Wrote tells precast's value from one that the user has put there since.
	Wrote string `json:"wrote"`
}

// Set returns the input with value at path, and a record of what it replaced.
// The input's own record, if it has one, must come from Set.
func Set(o *object.Object, path node.Path, value *node.Node) *object.Object {
	old := node.Get(o.Node, path...)
	if node.Equal(old, value) {
		return o
	}
	records, _ := read(o)
	entry := record{Path: path, Wrote: digest(value)}
	if old != nil {
		entry.Was = node.JSON(old)
	}
	edited := node.With(o.Node, withCommentsOf(old, value), path...)
	return o.WithNode(object.WithAnnotation(edited, object.OriginalAnnotation, string(node.JSON(node.From(append(records, entry))))))
}

// Restore returns the input as it was before any Set. A value that the user has changed since stays.
func Restore(o *object.Object) (*object.Object, error) {
	records, err := read(o)
	if err != nil || records == nil {
		return o, err
	}
	n := o.Node
	for _, entry := range slices.Backward(records) {
		current := node.Get(n, entry.Path...)
		switch {
		case current == nil || digest(current) != entry.Wrote:
		case entry.Was == nil:
			n = node.Without(n, entry.Path...)
		default:
			was, err := node.FromJSON(entry.Was)
			if err != nil {
				return o, err
			}
			n = node.With(n, withCommentsOf(current, was), entry.Path...)
		}
	}
	return o.WithNode(object.WithoutAnnotations(n, func(key string) bool { return key == object.OriginalAnnotation })), nil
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
	if slices.ContainsFunc(records, func(r record) bool { return len(r.Path) == 0 || r.Wrote == "" }) {
		return nil, errors.New("an entry lacks path or wrote")
	}
	return records, nil
}

// digest does not depend on key order, which hosts change.
func digest(n *node.Node) string {
	var value any
	_ = json.Unmarshal(node.JSON(n), &value) // It is JSON by construction, and so is its value.
	sorted, _ := json.Marshal(value)
	sum := sha256.Sum256(sorted)
	return hex.EncodeToString(sum[:6])
}

func withCommentsOf(old, value *node.Node) *node.Node {
	if old == nil {
		return value
	}
	commented := *value
	commented.HeadComment, commented.LineComment, commented.FootComment = old.HeadComment, old.LineComment, old.FootComment
	commented.Line = old.Line
	return &commented
}
