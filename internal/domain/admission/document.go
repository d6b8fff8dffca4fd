package admission

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
)

// maxCopiedBytes keeps copy operations, each of which can double an object, within what an API server stores.
const maxCopiedBytes = 3 << 20

// document is one immutable state of an object. It is parsed, or written as JSON, only on demand.
type document struct {
	// text is nil, and tree returns nil, where the request has no such object.
	text func() json.RawMessage
	tree func() (*node.Node, error)
}

func newDocument(text json.RawMessage) document {
	if len(text) == 0 || string(text) == "null" {
		return document{tree: func() (*node.Node, error) { return nil, nil }}
	}
	return document{func() json.RawMessage { return text }, sync.OnceValues(func() (*node.Node, error) {
		tree, err := node.FromJSON(text)
		if err != nil || !node.IsMap(tree) {
			return nil, errors.New("the object is not a JSON object")
		}
		return tree, nil
	})}
}

func documentOf(tree *node.Node) document {
	if tree == nil {
		return newDocument(nil)
	}
	return document{func() json.RawMessage { return node.JSON(tree) }, func() (*node.Node, error) { return tree, nil }}
}

func (d document) json() json.RawMessage {
	if d.text == nil {
		return nil
	}
	return d.text()
}

func (d document) patched(ops []plugin.PatchOperation) (document, error) {
	if d.text == nil {
		return d, errors.New("there is no object to patch")
	}
	text, err := json.Marshal(ops)
	if err != nil {
		return d, err
	}
	decoded, err := jsonpatch.DecodePatch(text)
	if err != nil {
		return d, err
	}
	text, err = decoded.ApplyWithOptions(d.text(), &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxCopiedBytes})
	if err != nil {
		return d, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return d, errors.New("the result is not an object")
	}
	return newDocument(text), nil
}

// editor changes a tree and records the same as a patch, which spares built-ins a second parse.
type editor struct {
	tree *node.Node
	ops  []plugin.PatchOperation
}

// set writes a field, and the mappings that lead to it.
func (e *editor) set(path node.Path, value *node.Node) {
	edited, added := node.With(e.tree, value, path...), path
	for len(added) > 1 && !node.IsMap(node.Get(e.tree, added[:len(added)-1]...)) {
		added = added[:len(added)-1]
	}
	e.record(edited, added, node.Get(edited, added...))
}

func (e *editor) append(list node.Path, item *node.Node) {
	if !node.IsList(node.Get(e.tree, list...)) {
		e.set(list, node.List(item))
		return
	}
	e.record(node.Append(e.tree, []*node.Node{item}, list...), list.Child("-"), item)
}

// restore gives a field the value that it had, which may be none.
func (e *editor) restore(path node.Path, value *node.Node) {
	switch {
	case node.Equal(node.Get(e.tree, path...), value):
	case value == nil:
		e.remove(path)
	default:
		e.set(path, value)
	}
}

func (e *editor) remove(path node.Path) {
	e.tree = node.Without(e.tree, path...)
	e.ops = append(e.ops, plugin.PatchOperation{Op: "remove", Path: node.Pointer(path...)})
}

// replace overwrites an item of a list.
func (e *editor) replace(item node.Path, value *node.Node) {
	e.record(node.With(e.tree, value, item...), item, value)
	e.ops[len(e.ops)-1].Op = "replace"
}

func (e *editor) record(edited *node.Node, at node.Path, value *node.Node) {
	e.tree = edited
	e.ops = append(e.ops, plugin.PatchOperation{Op: "add", Path: node.Pointer(at...), Value: json.RawMessage(node.JSON(value))})
}

func (e *editor) outcome() outcome {
	if len(e.ops) == 0 {
		return allow()
	}
	return outcome{Result: plugin.Result{Allowed: true, Patch: e.ops}, edited: documentOf(e.tree)}
}

// rewritten returns an AdmissionReview whose request is this call.
func (c *call) rewritten(review []byte) ([]byte, error) {
	tree, err := node.FromJSON(review)
	if err != nil {
		return nil, fmt.Errorf("reading the review: %w", err)
	}
	edited, err := c.current.tree()
	if err != nil {
		return nil, err
	}
	request := node.With(node.Get(tree, "request"), edited, "object")
	if c.isTrial {
		request = node.With(node.With(request, node.String(c.Operation), "operation"), node.Bool(c.DryRun), "dryRun")
		if c.old.text == nil {
			request = node.With(request, node.Null(), "oldObject")
		}
	}
	return node.JSON(node.With(tree, request, "request")), nil
}
