package finding

// Codes for the limits of kpt and Argo CD.
var (
	OutputNotSelected = Core.Define(Error, "OutputNotSelected",
		"kpt runs precast with selectors or exclusions that may hide its own output from it, so each render would add a copy",
		"remove selectors: and exclude: from precast's step in the Kptfile, or --match-* and --exclude-* from kpt fn eval; hide files with .krmignore")
	ApplicationTooLarge = Core.Define(Warning, "ApplicationTooLarge",
		"one Argo CD Application would get more than 3,000 objects, so its sync would never end; the plugin makes this an error",
		"split the fleet with the parameter shard")
)
