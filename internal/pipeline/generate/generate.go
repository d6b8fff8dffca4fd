// Package generate is the seam between the pipeline and the generators:
// what a generator is given, and what it gives back.
package generate

import (
	"cmp"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/undo"
	"precast.dev/precast/schemas"
)

// Inputs is all that a generator may depend on.
type Inputs struct {
	// Objects are distinct, in the order of object.Compare, and free of precast's earlier edits.
	Objects []*object.Object
	// Settings are as the user wrote them: each generator checks and defaults its own.
	Settings schemas.RenderConfigSpec
	// Config is where the settings were read, or nil.
	Config    *object.Object
	Adoptions []Adoption
	// Patches are the valid inputs of the kind Patch, in order of name.
	Patches []*UserPatch
	// Namespace is the default for namespaced inputs, or "". Those of a kind whose scope the pipeline does not know still lack it.
	Namespace string
	// GeneratedOnly says that no input is written, so that an edit would be lost.
	GeneratedOnly bool
	// WarningsHidden says that the host shows no warnings, so one that would mean an outage must be an error.
	WarningsHidden bool
	// Live says that the caller writes the edits of external inputs to the cluster itself.
	Live bool
	// Judging says that Judge will be called on the result, so a transformer makes its edits and keeps its verdicts until then.
	Judging bool
	// NameSuffix goes into the names that another render of the same settings would generate too.
	NameSuffix string
	// Shard is the share of the fleet that was asked for. Generators still see, and generate for, every input.
	Shard fleet.Shard
	// ReadFile is nil under a host that has no files.
	ReadFile FileReader
}

// FileReader reads a file that an input names, relative to that input's own file.
type FileReader func(namedBy *object.Object, name string) ([]byte, error)

// Adoption is a decoded Adoption and where it was read.
type Adoption struct {
	Object *object.Object
	schemas.AdoptionSpec
}

// OfKind returns the inputs of one API group and kind.
func (in *Inputs) OfKind(group, kind string) []*object.Object {
	var found []*object.Object
	for _, o := range in.Objects {
		if o.Is(group, kind) {
			found = append(found, o)
		}
	}
	return found
}

// Set returns the name and namespace of the set that the output is sealed as, if any.
func (in *Inputs) Set() (name, namespace string, isSealed bool) {
	if set := in.Settings.Set; set != nil {
		return cmp.Or(set.Name, in.Config.Name), cmp.Or(set.Namespace, in.Config.Namespace, "default"), true
	}
	return "", "", false
}

// Setting returns the place of a setting, by its path below spec.
func (in *Inputs) Setting(path ...string) finding.Place {
	return finding.At(in.Config, node.Path{"spec"}.Child(path...)...)
}

// Output is what a generator made. With an error among the findings, the rest may be partial.
type Output struct {
	Objects  []*Object
	Edits    []Edit
	Findings finding.List
	// Patches each list patches among the inputs, whether or not an object reads them.
	Patches []func() []Patch
}

// Add takes in another output.
func (out *Output) Add(other Output) {
	out.Objects = append(out.Objects, other.Objects...)
	out.Edits = append(out.Edits, other.Edits...)
	out.Patches = append(out.Patches, other.Patches...)
	out.Findings.Add(other.Findings...)
}

// Edit sets, adds or removes one field or list item of an input, in a way that the next pass undoes.
type Edit struct {
	Object object.ID
	// Path, Value and First are as in original.Change.
	Path  node.Path
	Value *node.Node
	First bool
	// Cause, if set, tells what calls for the edit.
	Cause func() Cause
	// Refers is the generated object that Value names, if any.
	Refers object.ID
}

// EditsByObject holds the edits of each input, in order.
type EditsByObject map[object.ID][]Edit

// GroupEdits groups edits by the input that they change.
func GroupEdits(edits []Edit) EditsByObject {
	byObject := EditsByObject{}
	for _, edit := range edits {
		byObject[edit.Object] = append(byObject[edit.Object], edit)
	}
	return byObject
}

// Apply returns an input with its edits.
func (e EditsByObject) Apply(input *object.Object) *object.Object {
	for _, edit := range e[input.ID] {
		input = undo.Edit(input, edit.Change())
	}
	return input
}

// Change returns what the edit does to its object.
func (e Edit) Change() undo.Change {
	return undo.Change{Path: e.Path, Value: e.Value, First: e.First}
}
