package generate

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Operator describes to the review a controller that builds a generator's objects too, or, steered by overrides, alone.
type Operator struct {
	// Name is the Operator of those objects.
	Name string
	// RoleOf reports whether a generated object is the operator's. It may come from a stream of any release.
	RoleOf func(*object.Object) (Role, bool)
	// Provider returns the word by which explain counts a cluster, or "".
	Provider func(cluster *object.Object) string
	// Predict returns what the operator builds from a rendered side. The other side may say how it is installed.
	Predict func(rendered, other Side, render RenderFunc) Output
	// Limits says what Predict cannot know if both sides are rendered.
	Limits func(before, after Side) Limits
	// Caution, if set, returns a note if the operator passes a change on to its agents outside all waves and batches, or else "".
	Caution func(before, after Side) string
}

// Role is what an object is to its operator.
type Role struct {
	// Alias is what people call the object.
	Alias string
	// Identity is what the operator finds the object by under any name, or "" if it goes by name.
	Identity string
	// Cluster is the one that an agent's own labels name, if they do.
	Cluster object.ID
	// IsAgent marks a workload that runs for one cluster, and IsOverride a ConfigMap of patches for such agents.
	IsAgent, IsOverride bool
	// RestartNote is added to a report in which the operator restarts the agent.
	RestartNote string
}

// Side is one side of a diff. Plain are its objects that are not generated. Overrides is empty if it is inputs.
type Side struct {
	IsInputs         bool
	Plain, Overrides []*object.Object
}

// Limits are the gaps in a prediction, which Note describes.
type Limits struct {
	// Omits reports whether to leave out a cluster's object, given its Role's Alias, and whether that may hide a change.
	Omits func(cluster object.ID, name string) (omit, hidesChange bool)
	// HidesChange says that a change may be hidden even if nothing is omitted. HiddenNote is shown in both cases.
	HidesChange      bool
	Note, HiddenNote string
}

// RenderFunc runs the whole pipeline, for a hook that must see what some inputs give.
type RenderFunc func(inputs []*object.Object) Output

// Importer recovers a generator's settings and pins from an export of a live cluster.
type Importer struct {
	// LooksFor completes "the export has no ...".
	LooksFor string
	// Wants picks the objects that Read needs. What no importer wants is dropped while the export is read.
	Wants func(*object.Object) bool
	// Read gets the sorted export, and reports what is wrong in the cluster under any settings.
	Read func(export []*object.Object, findings *finding.List) Live
	// PinErrors are the generator's findings that make an Adoption unfit to be checked.
	PinErrors []finding.Rule
	// FromManifests, if set, turns the manifests from which an operator builds its objects into inputs.
	FromManifests func(manifests []*object.Object) ([]*object.Object, finding.List)
}

// Live is what runs in a cluster, as far as one generator is concerned.
type Live interface {
	Exists() bool
	// Import adds the pins and settings that reproduce it, and findings for what would still change.
	Import(into *Imported, render RenderFunc)
	// Check reports the Adoptions and settings that no longer match it.
	Check(pinned *Inputs) finding.List
}

// Starter is a Live whose operator can stay in charge.
type Starter interface {
	// Start is Import for a folder that renders as it stands, and leaves what runs as it is.
	Start(into *Imported, render RenderFunc)
}

// Copies are live objects of one sort, which Name describes in one word.
type Copies struct {
	Name    string
	Objects []*object.Object
}

// Imported is the result of an import. If its findings hold an error, nothing of it may be written.
type Imported struct {
	Pins     schemas.AdoptionSpec
	Settings schemas.RenderConfigSpec
	// Inputs are further objects of precast's own kinds.
	Inputs []*object.Object
	// External are the objects of other tools that a starting folder needs.
	External []Copies
	Findings finding.List
}
