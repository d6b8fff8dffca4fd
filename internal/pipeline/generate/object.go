package generate

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Object is a generated object. It holds the way to build its tree and not the
// tree, so a fleet's agents are never all in memory.
type Object struct {
	object.ID
	// Source is the input that the object is generated for.
	Source *object.Object
	// NamedBy is one of the inputs that an edit points at the object, if there are any.
	// The object is written in that input's shard, and before the inputs that may name it.
	NamedBy object.ID
	// Traits are written on the object, for the review and the applier.
	Traits
	// Marks are its keep marks. A Secret or a Namespace that has none gets keep.Always.
	Marks keep.Marks
	// Operator names the controller that builds the object too, or, if it is Predicted, alone.
	Operator string
	// IdentityLabels are those by which the operator finds the object, so that no edit may change them.
	IdentityLabels []string
	// Predicted says that only the operator builds the object: it is checked and reviewed, never written.
	Predicted bool
	Steering  Steering
	// BeforeAdmission is a predicted object without the edits that a webhook will make, if there are any.
	BeforeAdmission *Object
	// Shape is equal, unless it is empty, for objects that differ only in values that
	// their generator has checked. The last check looks at one object of each shape.
	Shape string
	// Outline, if set, is equal for shapes of which one is valid only if all are, such as agents whose clusters' own patches
	// differ only in a label's value.
	Outline string
	// Build returns the tree, the same at every call, without precast's marks.
	Build func() *node.Node
	// Mould, if set, gives the same tree when it is filled with Values.
	Mould  *Mould
	Values func() []string
	// History, if set, builds the tree again one cause at a time. The last step equals Build.
	History func() []Step
	// Patching and PatchResults are about the inputs of the kind Patch. A generator that sets neither leaves those to the pipeline.
	Patching     Patching
	PatchResults []PatchResult
	// Outcomes, if set, tells what became of each patch that was meant for objects like this one.
	Outcomes func() []Outcome
}

// Steering is how a change reaches a predicted object: its cluster gets another override, in its wave.
type Steering struct {
	// Override tells one override from another. It is empty if the operator needs none.
	Override string
	Wave     int
}

// New returns the generated object for a typed Kubernetes object, which has its apiVersion and kind set.
func New(source *object.Object, typed any) *Object {
	n := object.TreeOf(typed)
	return &Object{ID: object.New(n).ID, Source: source, Build: func() *node.Node { return n }}
}

// WithBuild returns a copy of the object that has another tree.
func (o *Object) WithBuild(build func() *node.Node) *Object {
	changed := *o
	changed.Build, changed.Mould, changed.Values = build, nil, nil
	return &changed
}

// Step is an object as it stood once one cause had acted on it.
type Step struct {
	Cause Cause
	Node  *node.Node
	// Wrote are fields of Node that the cause is known to write, even with the value that they had.
	Wrote []node.Path
}

// Cause is something that gives fields their values.
type Cause struct {
	Kind CauseKind
	// Name completes the kind for people: "setting" spec.PATH, "patch" NS/CONFIGMAP[KEY].
	Name  string
	Place finding.Place
}

// CauseKind is the sort of a cause.
type CauseKind string

// The sorts of cause.
const (
	ByDefault CauseKind = "default"
	BySetting CauseKind = "setting"
	ByInput   CauseKind = "input"
	ByPatch   CauseKind = "patch"
	ByPlugin  CauseKind = "plugin"
	ByMark    CauseKind = "mark"
)

// String returns the cause for people.
func (c Cause) String() string { return string(c.Kind) + " " + c.Name }
