package finding

// Codes of a Patch, and of a key of a patch ConfigMap.
var (
	InvalidPatch = Core.Define(Error, "InvalidPatch",
		"a patch is neither a JSON 6902 patch nor a strategic merge, or has a bad target, selector or template",
		"correct the patch")
	PatchFailed = Core.Define(Error, "PatchFailed",
		"a patch cannot be applied to an object that its target matches, or its template reads a key that a cluster lacks",
		"correct the patch, or narrow its target")
	PatchChangedIdentity = Core.Define(Error, "PatchChangedIdentity",
		"a patch changes an object's name, namespace, selector, discovery labels, provider label or precast.dev marks, or hides it from its host",
		"leave that field alone: the object is found by it")
	PatchMatchedNothing = Core.Define(Warning, "PatchMatchedNothing",
		"a patch's target or clusterSelector matches no object in any cluster",
		"correct the target, or remove the patch")
)
