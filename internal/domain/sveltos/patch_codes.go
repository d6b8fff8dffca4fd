package sveltos

import "precast.dev/precast/internal/model/finding"

// Codes of patches that would not do to the agents what their author meant.
var (
	SelectorOnClusterLabel = Rules.Define(finding.Warning, "SelectorOnClusterLabel",
		"a patch's target excludes by a key that the clusters have and their agents lack, so it excludes nothing",
		"select the clusters with the clusterSelector of a Patch")
	SelectorNamesNoCluster = Rules.Define(finding.Warning, "SelectorNamesNoCluster",
		"a patch's selector has a cluster-name that is not the name of any cluster",
		"correct the name, or remove it")
	SelectorOnMissingLabel = Rules.Define(finding.Warning, "SelectorOnMissingLabel",
		"a Patch's clusterSelector excludes by a label that no cluster has; only a note unless it looks misspelt, or is an agent's label",
		"correct the key, or label the clusters to leave out")
	TargetMissesManagedAgents = Rules.Define(finding.Info, "TargetMissesManagedAgents",
		"a Patch's target needs a discovery label, which agents in managed clusters lack",
		"select the agent with target.name")
	PatchResetBySveltos = Rules.Define(finding.Warning, "PatchResetBySveltos",
		"in Deployments mode, a Patch changes a field that Sveltos sets too, and so sets back",
		"set spec.sveltos.mode: Overrides, or move the change to a patch ConfigMap that Sveltos reads")
)
