package generate

// Patch is a Patch, or one key of a patch ConfigMap, among the inputs.
type Patch struct {
	Cause Cause
	// Invalid says that the key could not be compiled.
	Invalid bool
	// Unreferenced says that neither a setting nor a cluster names the ConfigMap.
	Unreferenced bool
}

// Fate is what became of a patch for one object.
type Fate string

// The fates of a patch.
const (
	Applied Fate = "applied"
	Failed  Fate = "failed"
	// Voided is a patch that matches, beside one that deletes the whole object.
	Voided Fate = "voided"
	// Hidden is a global patch that would apply, but for the cluster's own patches.
	Hidden    Fate = "hidden"
	Unmatched Fate = "unmatched"
)

// Outcome is the fate of one patch for one object.
type Outcome struct {
	Cause *Cause
	Fate  Fate
	// Nearness ranks how near an object came to matching, for a patch that is Unmatched.
	Nearness int
	// Why is nil for a patch that applied.
	Why func() Reason
	// Otherwise is nil for a patch that applied. It returns the step that the patch
	// would add to the object's history, whatever its target, or false if it would fail.
	Otherwise func() (Step, bool)
}

// Reason is why a patch did not apply.
type Reason struct {
	// Part is the part of the target that did not match, with the target's value and the object's.
	Part   string `json:"part,omitempty"`
	Wanted string `json:"wanted,omitempty"`
	Found  string `json:"found,omitempty"`
	// Message says it all, for people.
	Message string `json:"message"`
}

// PartClusterSelector is the Part of a Patch whose target matches, but not its clusterSelector.
const PartClusterSelector = "clusterSelector"
