package admission

import "precast.dev/precast/internal/model/finding"

// Rules lists the finding codes below.
var Rules finding.Catalogue

// Codes of the AdmissionPolicy transformer.
var (
	InvalidAdmissionPolicy = Rules.Define(finding.Error, "InvalidAdmissionPolicy",
		"an AdmissionPolicy has a bad setting, or a plugin that cannot be loaded",
		"correct the entry")
	AdmissionPolicyDoubt = Rules.Define(finding.Warning, "AdmissionPolicyDoubt",
		"an AdmissionPolicy loads, but a part of it is left out or has no effect",
		"correct the entry, or remove it")
	VeradcoMeaningDiffers = Rules.Define(finding.Warning, "VeradcoMeaningDiffers",
		"an entry of a veradco configuration can give another answer than it does in veradco",
		"if the new behaviour suits you, move the entry to an AdmissionPolicy's plugins, or ignore this code")
	AdmissionDenied = Rules.Define(finding.Error, "AdmissionDenied",
		"a plugin denies an object, or fails on it under failurePolicy: Fail",
		"change the input so that the object complies, or narrow the plugin's filters")
	AdmissionWouldDeny = Rules.Define(finding.Warning, "AdmissionWouldDeny",
		"a dryRun plugin would deny an object",
		"make the object comply before you remove dryRun")
	AdmissionPluginFailed = Rules.Define(finding.Warning, "AdmissionPluginFailed",
		"a plugin failed on an object, which passed because of dryRun or failurePolicy: Ignore",
		"correct the plugin, or raise its timeout or memory")
	AdmissionChangedIdentity = Rules.Define(finding.Error, "AdmissionChangedIdentity",
		"a plugin changes an object's name, namespace or selector, or an agent's discovery labels, or hides an object from its host",
		"have the plugin leave that field alone, or narrow its filters")
	AdmissionEditNotApplied = Rules.Define(finding.Warning, "AdmissionEditNotApplied",
		"in Overrides mode, a plugin edits an object that Sveltos builds, and no webhook is there to make the edit",
		"run the policy's webhook in the cluster that gets the object and do not exempt its namespace, or make the same edit with a patch")
	AdmissionPluginSkipped = Rules.Define(finding.Info, "AdmissionPluginSkipped",
		"a gRPC plugin, a discovered plugin or the registry cache warmer needs a network, or an entry's code is built in the cluster, so a render does not run it",
		"nothing: the webhook runs it")
	AdmissionInputsNotJudged = Rules.Define(finding.Info, "AdmissionInputsNotJudged",
		"some inputs are of a kind that a plugin is for, and a render does not judge inputs",
		"run precast check on the same paths")
	AdmissionInputsExempt = Rules.Define(finding.Info, "AdmissionInputsExempt",
		"check leaves out inputs in a namespace that the policy's webhook exempts",
		"nothing, if the exemption is meant")
	AdmissionNamespaceAssumed = Rules.Define(finding.Info, "AdmissionNamespaceAssumed",
		"an input names no namespace, so check judges it as in default",
		"name the namespace that it is applied to, with -n or spec.inputs.namespace")
	SubresourceNotReviewed = Rules.Define(finding.Warning, "SubresourceNotReviewed",
		"in the cluster, scaling, a resize or an ephemeral container can get past a plugin",
		"have the plugin judge that change too, or grant nobody the subresource")
	WebhookMatchesEveryKind = Rules.Define(finding.Warning, "WebhookMatchesEveryKind",
		"a plugin's kinds cannot be turned into a list of resources, so the API server calls the webhook for every kind, but not when an unknown one is scaled",
		"name the kinds, as in ^(Deployment|Service)$, and add the CustomResourceDefinitions of custom ones to the inputs")
)
