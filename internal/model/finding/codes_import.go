package finding

// Codes of precast import.
var (
	NothingToImport = Core.Define(Error, "NothingToImport",
		"the export has no agent, install or operator that precast knows",
		"export from the management cluster, with: kubectl get deployments,configmaps -A -o yaml")
	UnreproducibleSelector = Core.Define(Error, "UnreproducibleSelector",
		"a live Deployment has a selector that precast cannot render, and a selector cannot be changed",
		"have its owner recreate the Deployment with the usual selector, and export again")
	OwnedLiveObject = Core.Define(Warning, "OwnedLiveObject",
		"a live object has an owner reference, which an apply keeps, so deleting the owner deletes the object",
		"stop the owner's operator, and then remove the ownerReferences or delete the owner with --cascade=orphan")
	ImportNotCompared = Core.Define(Warning, "ImportNotCompared",
		"the imported settings do not render with the objects in the export, so import cannot say what would change",
		"add what is missing to the export, or correct the live object")
	AdoptionRestarts = Core.Define(Warning, "AdoptionRestarts",
		"with the imported settings, precast renders another pod template than the live one",
		"add the patch or setting that gives the live value, or plan for the restart")
	AdoptionChanges = Core.Define(Info, "AdoptionChanges",
		"with the imported settings, precast would create an object, leave one out, or change one outside its pod template",
		"nothing, if that is intended")
	StandInsUsed = Core.Define(Info, "StandInsUsed",
		"the export lacks the custom resources that live Deployments were built from, so import compared with stand-ins made from those Deployments",
		"add the kinds that the message names to the export")
)

// Codes of precast import --check.
var (
	NothingToCheck = Core.Define(Error, "NothingToCheck",
		"the path given to import --check has no Adoption and no RenderConfig",
		"name the file or folder that holds them")
	StalePin = Core.Define(Error, "StalePin",
		"an Adoption lacks a live agent's name or an install's selector, has another one, or pins something that is gone",
		"run precast import again, and replace the Adoption")
)
