package generate

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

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
}

// Live is what runs in a cluster, as far as one generator is concerned.
type Live interface {
	Exists() bool
	// Import adds the pins and settings that reproduce it, and findings for what would still change.
	Import(into *Imported, render RenderFunc)
	// Check reports the Adoptions and settings that no longer match it.
	Check(pinned *Inputs) finding.List
}

// Imported is the result of an import. If its findings hold an error, nothing of it may be written.
type Imported struct {
	Pins     schemas.AdoptionSpec
	Settings schemas.RenderConfigSpec
	Findings finding.List
}
