// Package patch implements kustomize's JSON 6902 patches, strategic merges and target selector, on immutable trees.
//
// Upstream, here, is a controller that reads patches from a ConfigMap and gives them to kustomize. A result
// is the same as upstream's, oddities included, but only the path to what changed is copied, which takes microseconds.
//
// The differences are deliberate. These are refused, where upstream would continue
// with something that the author cannot have meant:
//   - an unknown or repeated field, an empty patch, a second document, a malformed
//     pointer, an unknown $patch, and an add, replace or test without a value;
//   - an item of a merged list without its merge key, or a $patch item for a list that
//     is absent, for either of which kustomize drops the other items;
//   - a $patch on a port that the patch also lists without its protocol, which kustomize undoes;
//   - annotations that are not a mapping;
//   - a test, copy or move of all annotations, which would see kustomize's internal ones.
//
// And these depend on the data alone, where kustomize depends on how it was written:
//   - a merge leaves a list that it does not name alone, repeated keys and all;
//   - a test compares values, so 1.0 is 1, and integers keep every digit;
//   - a patch sees the result of the one before it, but not how that was quoted;
//   - a | block that ends a patch loses its last line break, even if a remove is dropped.
//
// Nothing here checks that the result is a valid object. kustomize trips over some that
// are not, such as one without a name or with text for a pod spec; the caller refuses them all.
package patch

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/node"
)

// Patch is a compiled JSON 6902 patch or strategic merge, with its target. It is safe for concurrent use.
type Patch struct {
	body    string
	legacy  bool
	matcher matcher

	merge *strategicMerge

	steps []step
	// skipsAbsentRemoves drops a remove of what the unpatched object lacks. Upstream does that only for text that starts with "[" or "- ".
	skipsAbsentRemoves bool
	// removesFromCurrent drops a remove only if the object lacks the field at that turn. A Template has it set.
	removesFromCurrent bool
	// invalid is why FromOperations could not compile its operations.
	invalid error
}

// Error is what Parse and Apply return.
type Error struct {
	Message, Fix string
	// Line counts from 1 within the text given to Parse, and is 0 if unknown.
	Line int
}

func (e *Error) Error() string {
	text := e.Message
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	if e.Fix != "" {
		text += "; " + e.Fix
	}
	return text
}

// FromOperations returns a JSON patch with the default target, which skips removes of absent fields.
// Apply reports a malformed operation.
func FromOperations(ops ...Operation) *Patch {
	p := &Patch{body: FormatOperations(ops), matcher: defaultMatcher(), skipsAbsentRemoves: true}
	for i, op := range ops {
		s, err := compileStep(op, i+1, 0)
		if p.invalid == nil {
			p.invalid = err
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// Apply returns current with the patch applied, and does not check the target.
// Unpatched is the object before any patch: it decides which removes are dropped.
func (p *Patch) Apply(current, unpatched *node.Node) (*node.Node, error) {
	if p.DeletesObject() {
		return unpatched, nil
	}
	var result *node.Node
	var err error
	if p.IsMerge() {
		result, err = p.merge.apply(current)
	} else {
		result, err = p.applySteps(current, unpatched)
	}
	if err != nil {
		return nil, err
	}
	return withTextValues(result, "annotations", annotationText)
}

// Target returns the target as written, or the default where the patch has none.
func (p *Patch) Target() Target { return p.matcher.target }

// Operations returns the operations of a JSON patch, and nil for a strategic merge.
func (p *Patch) Operations() []Operation {
	var ops []Operation
	for _, s := range p.steps {
		ops = append(ops, s.Operation)
	}
	return ops
}

// Body returns the bare patch text.
func (p *Patch) Body() string {
	if p.body == "" {
		return p.filledBody()
	}
	return p.body
}

// IsMerge reports whether the patch is a strategic merge.
func (p *Patch) IsMerge() bool { return p.merge != nil }

// IsLegacy reports whether the patch was written bare, without the patch field.
func (p *Patch) IsLegacy() bool { return p.legacy }

// DeletesObject reports whether the patch is a merge with a top-level $patch: delete.
// Upstream then deploys the unpatched object, whatever the patches before and after it say.
func (p *Patch) DeletesObject() bool { return p.IsMerge() && p.merge.directive == directiveDelete }

// DependsOnValues reports whether the result may be valid or not by a text that the object has, such as its cluster's name.
// A copy or move takes it to a field with other rules, and a merge puts a number in quotes only if the text that it replaces has them.
func (p *Patch) DependsOnValues() bool {
	return p.IsMerge() && p.merge.isUnquoted || slices.ContainsFunc(p.steps, func(s step) bool { return s.readsFrom() })
}

// ReadsValues reports whether the patch has a copy, move or test operation.
func (p *Patch) ReadsValues() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.readsFrom() || s.Op == opTest })
}
