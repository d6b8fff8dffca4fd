package sveltos

import "precast.dev/precast/internal/model/finding"

// Codes of precast import, for releases, charts and starting folders.
var (
	GroupedAgents = Rules.Define(finding.Error, "GroupedAgents",
		"Sveltos runs one agent for several clusters, which ignores overrides and replaces their own, so neither mode can serve it",
		"patch grouped agents through Sveltos' global ConfigMap, or run Sveltos without --agent-clusters-per-instance")
	InvalidAgentManifest = Rules.Define(finding.Error, "InvalidAgentManifest",
		"the files given to import --template are not the agent manifests of one Sveltos release",
		"give pkg/agent/sveltos-agent*.yaml of classifier and pkg/drift-detection/*.yaml of addon-controller, at the release's tag")
	TemplateNotLearned = Rules.Define(finding.Warning, "TemplateNotLearned",
		"precast lacks an agent's template for the live release, and the export does not show it",
		"export a running fleet with --show-managed-fields, or run precast import --template on Sveltos' own agent manifests")
	TemplateUncertain = Rules.Define(finding.Warning, "TemplateUncertain",
		"an agent's template was learned from live agents that may differ from what Sveltos would build for a new cluster",
		"replace the SveltosRelease with the one that precast import --template writes from Sveltos' own agent manifests")
	ChartNamespaceAssumed = Rules.Define(finding.Warning, "ChartNamespaceAssumed",
		"Sveltos' chart was rendered without a namespace, or for the namespace default",
		"run helm template with -n and the namespace that Sveltos is installed in")
	ClusterAlreadyOverridden = Rules.Define(finding.Warning, "ClusterAlreadyOverridden",
		"an exported cluster already has an override from precast, whose settings and Patches an export does not show",
		"keep using the folder that made the override: applying the new one would replace it")
	ClustersNotExported = Rules.Define(finding.Warning, "ClustersNotExported",
		"a starting folder lacks clusters, so reviews do not show their agents, although precast-shim run serves them",
		"add sveltosclusters and clusters.cluster.x-k8s.io to the export, as far as they are installed")
	PatchedTemplateLearned = Rules.Define(finding.Info, "PatchedTemplateLearned",
		"an agent's template was learned from a patched fleet, so those patches are part of it and cannot be changed or dropped",
		"to change one, first replace the SveltosRelease with the one that precast import --template writes")
)
