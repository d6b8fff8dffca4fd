package golden

import (
	"cmp"
	"maps"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

func renderedObjects(result *render.Result) objects {
	if result.Findings.Failed() {
		return objects{}
	}
	sources := map[objectKey]*object.Object{}
	for _, o := range result.Inputs {
		sources[objectKey{id: o.ID}] = o
	}
	for _, o := range result.Generated {
		sources[objectKey{target: o.Target, id: o.ID}] = o.Source
	}
	rendered := objects{}
	for target, all := range result.ByTarget() {
		for _, m := range all {
			key := objectKey{target: target, id: m.ID}
			rendered.add(key, &entry{Manifest: m, from: sources[key]})
		}
	}
	for _, o := range result.Predicted() {
		rendered.add(objectKey{target: o.Target, id: o.ID, predicted: true}, &entry{Manifest: o.Unmarked(), from: o.Source, operator: o.Operator})
	}
	return rendered
}

type objectKey struct {
	target string
	id     object.ID
	// predicted is set for an object that an operator builds, and no render writes.
	predicted bool
	// repeat tells apart objects of one name, and those of none.
	repeat int
}

func (k objectKey) describe(operator string) string {
	text := k.id.String()
	if k.target != "" {
		text += " in " + k.target
	}
	if k.predicted {
		text += " (built by " + cmp.Or(operator, "an operator") + ")"
	}
	return text
}

// entry is an object, and the document that a report points to for it.
type entry struct {
	object.Manifest
	from     *object.Object
	operator string
	// sameAs is the rendered object whose very text an expected one has.
	sameAs *entry
}

type objects map[objectKey]*entry

// narrowTo leaves out what expected files of the first format say nothing about.
func (all objects) narrowTo(expected objects) {
	holdsPredictions := slices.ContainsFunc(slices.Collect(maps.Keys(expected)), func(key objectKey) bool { return key.predicted })
	for key, e := range all {
		if key.predicted && !holdsPredictions {
			delete(all, key)
		} else if want := expected[key]; want != nil && want.sameAs != e {
			e.Manifest = e.Edited(func(n *node.Node) *node.Node { return inFirstFormat(n, want.Build()) })
		}
	}
}

func (all objects) add(key objectKey, e *entry) {
	for all[key] != nil {
		key.repeat++
	}
	all[key] = e
}
