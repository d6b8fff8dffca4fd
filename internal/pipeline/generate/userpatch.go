package generate

import (
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/patch"
)

// UserPatch is a compiled input of the kind Patch.
type UserPatch struct {
	*patch.Template
	Source *object.Object
	Cause  Cause
	// Clusters is nil if the Patch has no clusterSelector.
	Clusters labels.Selector
}

// PatchResult is what became of a Patch for an object that it matches.
type PatchResult struct {
	Of *UserPatch
	// Filled has the values of the object's cluster.
	Filled patch.Filled
	// Changed is false if the Patch failed, or found the object as it would leave it.
	Changed bool
	Err     error
}

// Patching says whether the Patches are still to be applied to an object, so that each is patched exactly once.
type Patching int

// The values of Patching.
const (
	// Unpatched leaves them to the pipeline, which applies them before the next transformer runs.
	Unpatched Patching = iota
	// Patched says that Build includes them, and that PatchResults is set.
	Patched
	// Unpatchable is for precast's own bookkeeping, which no Patch matches.
	Unpatchable
)
