// Package krm speaks the dialects in which kustomize and kpt call a function.
package krm

import (
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/render"
	"precast.dev/precast/schemas"
)

// Reply is what a function gives back. With an error among the findings it has no items.
type Reply struct {
	// Inputs are the host's own items, to be written with their comments.
	Inputs    []*object.Object
	Generated []render.Manifest
	Findings  finding.List
}

// Stub is the input filter of function mode. Of an earlier pass's object it keeps
// only what tells the host where it was, so that a second pass stays small.
func Stub(o *object.Object) *object.Object {
	if !o.IsGenerated() {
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
	result := render.Run(items, render.Options{FunctionConfig: config, AllowEmpty: true, ReadFindings: readFindings})
	reply := Reply{Findings: result.Findings}
	if reply.Findings.Failed() {
		return reply
	}
	generated := result.Generation()
	reply.Generated = placed(generated, items)
	taken := make(map[object.ID]bool, len(generated))
	for _, m := range generated {
		taken[m.ID] = true
	}
	for _, o := range result.Inputs {
		// kustomize refuses two objects of one name even if one is hidden, and has no file to lose.
		if !taken[o.ID] || fileOf(o) != "" {
			reply.Inputs = append(reply.Inputs, result.HandBack(o))
		}
	}
	return reply
}

// isGeneratorCall recognises kustomize's generators:, which passes the config alone. kpt's items have files.
func isGeneratorCall(items []*object.Object, config *object.Object) bool {
	return config != nil && config.Group == schemas.Group && config.Annotation("config.kubernetes.io/function") != "" &&
		len(items) == 1 && items[0].ID == config.ID && fileOf(items[0]) == ""
}
