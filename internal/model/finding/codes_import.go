package finding

// Codes of precast import.
var (
	NothingToImport = Core.Define(Error, "NothingToImport",
		"the export has no centralized Sveltos agent, Sveltos controller, Rollouts install or Rollouts operator",
		"export from the management cluster, with: kubectl get deployments,configmaps -A -o yaml")
	DuplicateLiveAgent = Core.Define(Error, "DuplicateLiveAgent",
		"one cluster has two live agents of one feature, which stalls the classifier and makes the addon-controller delete both",
		"delete all but the oldest, remove the others from whatever applies them, and export again")
	UnreproducibleSelector = Core.Define(Error, "UnreproducibleSelector",
		"a live Deployment has a selector that precast cannot render, and a selector cannot be changed",
		"have its owner recreate the Deployment with the usual selector, and export again")
	AgentOutsideNamespace = Core.Define(Warning, "AgentOutsideNamespace",
		"a live agent is outside the Sveltos namespace, where Sveltos does not look for it, so it is not pinned",
		"delete it if it is left over; if the export holds two installs of Sveltos, import each on its own")
	MixedSveltosVersions = Core.Define(Warning, "MixedSveltosVersions",
		"the live agents and controllers do not all run one Sveltos release",
		"let the upgrade finish, which waits for paused and unready clusters, and export again")
	MixedAgentImages = Core.Define(Warning, "MixedAgentImages",
		"some live agents run another image than the rest, and no patch in the export explains it",
		"export the clusters too, so that their own patches count; or add a patch that keeps the image")
	LiveVersionUntested = Core.Define(Warning, "LiveVersionUntested",
		"the live Sveltos is newer than any whose agents precast is known to match, so the imported settings do not render yet",
		"set spec.sveltos.mode: Overrides, which works with any release and needs no pins; or set allowUntestedVersion")
	PartialDriftDetection = Core.Define(Warning, "PartialDriftDetection",
		"only some clusters have a live drift-detection-manager",
		"label those clusters and set spec.sveltos.driftDetection.clusterSelector, or every cluster gets one")
	OwnedLiveObject = Core.Define(Warning, "OwnedLiveObject",
		"a live object has an owner reference, which an apply keeps, so deleting the owner deletes the object",
		"remove the ownerReferences, or delete the owner only with --cascade=orphan")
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
		"the export lacks clusters or RolloutManagers, so import compared with stand-ins made from the live Deployments",
		"add sveltosclusters, clusters.cluster.x-k8s.io and rolloutmanagers to the export, as far as they are installed")
)

// Codes of precast import --check.
var (
	NothingToCheck = Core.Define(Error, "NothingToCheck",
		"the path given to import --check has no Adoption and no RenderConfig",
		"name the file or folder that holds them")
	StalePin = Core.Define(Error, "StalePin",
		"an Adoption lacks a live agent's name or an install's selector, has another one, or pins something that is gone",
		"run precast import again, and replace the Adoption")
	StaleSetting = Core.Define(Error, "StaleSetting",
		"the RenderConfig has another Sveltos version or namespace than the live one",
		"set the live value")
)
