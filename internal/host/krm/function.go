// Package krm speaks the dialects in which kustomize and kpt call a function.
package krm

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// Reply is what a function gives back. With an error among the findings it has no items.
type Reply struct {
	Items    []Item
	Findings finding.List
	// request holds the host's items, which say where in its file each finding's object is.
	request []*object.Object
}

// Item is one object of a reply.
type Item struct {
	object.Manifest
	// input is the host's own item, to be written with its comments. It is nil for a generated object.
	input *object.Object
}

// Stub is the input filter of function mode. Of an earlier pass's object it keeps
// only what tells the host where it was, so that a second pass stays small.
func Stub(o *object.Object) *object.Object {
	if !registry.IsGenerated(o) {
		return o
	}
	var kept []*node.Node
	for key, value := range node.Fields(node.Get(o.Node, "metadata", "annotations")) {
		if object.IsHostAnnotation(key) || key == object.SourceAnnotation {
			kept = append(kept, node.String(key), node.String(node.Text(value)))
		}
	}
	return o.WithNode(node.With(nil, node.Map(kept...), "metadata", "annotations"))
}

// Run is one pass of the function over a host's items.
func Run(items []*object.Object, config *object.Object, readFindings finding.List) Reply {
	if isGeneratorCall(items, config) && !readFindings.Failed() {
		return Reply{Findings: finding.List{finding.New(finding.UsedAsGenerator, finding.At(config), "precast was given nothing but its own config")}}
	}
	// A package may lose its last cluster, and that cluster's files must then go.
	result := render.Run(items, render.Options{FunctionConfig: config, AllowEmpty: true, Hosted: true, ReadFindings: readFindings})
	reply := Reply{Findings: result.Findings, request: items}
	if reply.Findings.Failed() {
		return reply
	}
	generated := result.Generation()
	if reply.Findings.Add(checkSelection(generated, items)...); !reply.Findings.Failed() {
		reply.Items = ordered(handedBack(result, generated), placed(generated, items), result.Edits)
	}
	return reply
}

func handedBack(result *render.Result, generated []object.Manifest) []Item {
	taken := object.IDs(generated)
	var inputs []Item
	for _, o := range result.Inputs {
		// kustomize refuses two objects of one name even if one is hidden, and has no file to lose.
		if !taken[o.ID] || fileOf(o) != "" {
			input := result.HandBack(o)
			inputs = append(inputs, Item{object.Manifest{ID: o.ID, Build: func() *node.Node { return input.Node }}, input})
		}
	}
	return inputs
}

// ordered puts generated objects after the inputs, but an override before the clusters that name it.
func ordered(inputs []Item, generated []object.Manifest, edits []generate.Edit) []Item {
	referring, referred := map[object.ID]bool{}, map[object.ID]bool{}
	for _, edit := range edits {
		if edit.Refers != (object.ID{}) {
			referring[edit.Object], referred[edit.Refers] = true, true
		}
	}
	var early, late []Item
	for _, m := range generated {
		if referred[m.ID] {
			early = append(early, Item{Manifest: m})
		} else {
			late = append(late, Item{Manifest: m})
		}
	}
	first := max(0, slices.IndexFunc(inputs, func(item Item) bool { return referring[item.ID] }))
	return slices.Concat(inputs[:first], early, inputs[first:], late)
}

// isGeneratorCall recognises kustomize's generators:, which passes the config alone. kpt's items have files.
func isGeneratorCall(items []*object.Object, config *object.Object) bool {
	return config != nil && config.Group == schemas.Group && config.Annotation("config.kubernetes.io/function") != "" &&
		len(items) == 1 && items[0].ID == config.ID && fileOf(items[0]) == ""
}
