package finding

// Codes of precast check.
var (
	NothingJudged = Core.Define(Error, "NothingJudged",
		"check found no policy, or no object that a plugin is for",
		"name both the policy and the manifests, or pass --allow-empty")
	PluginJudgedNothing = Core.Define(Info, "PluginJudgedNothing",
		"in a check, no object matches a plugin's filters",
		"correct its filters, unless it is for other objects or only for UPDATE, DELETE or CONNECT")
)
