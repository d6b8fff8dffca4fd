package sveltos

import "precast.dev/precast/internal/model/finding"

// Rules lists the finding codes below.
var Rules finding.Catalogue

// SupplyTemplate is the fix of each finding about a template that precast lacks.
const SupplyTemplate = "add a SveltosRelease to the inputs: `precast import --template FILE...` writes one from that release's agent manifests, " +
	"and `precast import EXPORT` from a fleet that runs it"

// ReplaceRelease takes the place of SupplyTemplate where there is a SveltosRelease, since a second one would be a duplicate.
const ReplaceRelease = "replace the SveltosRelease: `precast import --template FILE...` writes a whole one from that release's agent manifests"

// Codes of the Sveltos generator.
var (
	ClusterNameTooLong = Rules.Define(finding.Error, "ClusterNameTooLong",
		"a cluster's name has more than 63 characters, and Sveltos finds its agents by a label that holds it",
		"register the cluster under a name of at most 63 characters")
	PatchConfigMapNotFound = Rules.Define(finding.Error, "PatchConfigMapNotFound",
		"a setting or a cluster's annotation names a patch ConfigMap that is not among the inputs",
		"add the ConfigMap to the inputs, or correct the reference")
	PatchConfigMapRenamed = Rules.Define(finding.Error, "PatchConfigMapRenamed",
		"a configMapGenerator makes a patch ConfigMap, and kustomize adds a hash to its name but not to Sveltos' references",
		"add `options: {disableNameSuffixHash: true}` to that configMapGenerator")
	InvalidOverrideRef = Rules.Define(finding.Error, "InvalidOverrideRef",
		"a cluster's config-override-ref annotation is malformed",
		"write NAME for a ConfigMap in the cluster's namespace, or NAMESPACE/NAME")
	PatchOrderDependent = Rules.Define(finding.Error, "PatchOrderDependent",
		"in Overrides mode, an agent would depend on the random order in which Sveltos applies its patches",
		"write the strategic merges among these patches as JSON 6902, which precast joins into one key")
	GlobalPatchesDropped = Rules.Define(finding.Error, "GlobalPatchesDropped",
		"in Overrides mode, an override would replace global patches that no setting names, and so lack them",
		"name the ConfigMap in the agent's patchConfigMap setting, or mark it local-config if Sveltos does not read it")
	UntestedSveltosVersion = Rules.Define(finding.Error, "UntestedSveltosVersion",
		"Deployments mode is asked for a Sveltos release after v1.14, and no SveltosRelease describes its agents",
		SupplyTemplate+"; or accept a guess with spec.sveltos.allowUntestedVersion: true")
	PatchNeedsTemplate = Rules.Define(finding.Error, "PatchNeedsTemplate",
		"a patch fails on precast's guess at the agents of a release that it has no template for, and may well fit the real ones",
		SupplyTemplate)
	TemplateHoldsPatch = Rules.Define(finding.Error, "TemplateHoldsPatch",
		"a template from a patched fleet holds a patch that has been changed or removed, or that a cluster's agent does not get",
		"replace the SveltosRelease by a clean one: `precast import --template FILE...` writes it from that release's agent manifests")
	UnpinnedCluster = Rules.Define(finding.Error, "UnpinnedCluster",
		"an Adoption pins agents, but none of this cluster's; if it has one already, a second would break Sveltos",
		"pin its live agents in the Adoption, or name it in spec.sveltos.newClusters if it has none yet")

	SveltosVersionDefaulted = Rules.Define(finding.Warning, "SveltosVersionDefaulted",
		"spec.sveltos.version is not set, and Sveltos ignores an agent whose version is not its own; under Argo CD this is an error",
		"set spec.sveltos.version in a RenderConfig to the installed release")
	ImageDigestUnknown = Rules.Define(finding.Warning, "ImageDigestUnknown",
		"precast has no confirmed digest of an agent's image for this release, so its value differs from Sveltos' own",
		"add a SveltosRelease with the digest to the inputs: `precast import EXPORT` writes one from a fleet that runs this release")
	SveltosTemplateUnknown = Rules.Define(finding.Warning, "SveltosTemplateUnknown",
		"precast has no template of an agent for this release and placement, and guesses; this is only a note where no override depends on the guess",
		SupplyTemplate)
	SveltosReleaseUnused = Rules.Define(finding.Warning, "SveltosReleaseUnused",
		"there are SveltosReleases among the inputs, but none is named as spec.sveltos.version",
		"set spec.sveltos.version to the installed release, or remove them")
	AgentArgumentEmpty = Rules.Define(finding.Warning, "AgentArgumentEmpty",
		"a SveltosRelease's template has an argument without a value, which Sveltos may fill in and precast cannot",
		"write the value that running agents have into the template, or set it by a patch; if it is empty there too, ignore this code")
	AgentImagePinned = Rules.Define(finding.Warning, "AgentImagePinned",
		"in Overrides mode, an image setting pins the image that Sveltos runs anyway, which keeps the agents on it when Sveltos is upgraded",
		"remove the image setting; a digest belongs in a SveltosRelease, which `precast import EXPORT` writes")
	DriftAgentNotGenerated = Rules.Define(finding.Warning, "DriftAgentNotGenerated",
		"in Deployments mode, a profile asks for drift detection in a cluster that precast generates no drift-detection-manager for",
		"set spec.sveltos.driftDetection.fromProfiles: true")
	ProfileClustersUnknown = Rules.Define(finding.Warning, "ProfileClustersUnknown",
		"the inputs do not tell which clusters a profile with drift detection deploys to; with fromProfiles in Deployments mode this is an error",
		"correct its selector, give it a namespace, or add its sets to the inputs")
	PatchConfigMapUnused = Rules.Define(finding.Warning, "PatchConfigMapUnused",
		"a ConfigMap has the name that Sveltos' chart gives to global patches, but no setting names it",
		"name it in the agent's patchConfigMap setting")
	GlobalPatchesShadowed = Rules.Define(finding.Warning, "GlobalPatchesShadowed",
		"a cluster's own patches replace global patches that would have applied to its agent",
		"repeat those patches in the override, or set spec.sveltos.overridePolicy: Merge")
	AzureIdentityMissing = Rules.Define(finding.Warning, "AzureIdentityMissing",
		"the agent of an Azure workload-identity cluster would get no token, and crash",
		`set spec.sveltos.azureIdentity to WebhookLabel or ProjectedToken, or add the pod label azure.workload.identity/use: "true" `+
			"by a patch with labelSelector workload-identity-provider=azure")
	PartlyPinnedCluster = Rules.Define(finding.Warning, "PartlyPinnedCluster",
		"an Adoption pins a cluster's drift-detection-manager but not its sveltos-agent, which every ready cluster has",
		"pin its sveltos-agent too: a second one would break Sveltos")
	ClusterTerminating = Rules.Define(finding.Warning, "ClusterTerminating",
		"a cluster was exported while it was being deleted, and applying the output would bring it and its agents back",
		"remove it from the inputs")
	UnusedAgentPin = Rules.Define(finding.Warning, "UnusedAgentPin",
		"an Adoption pins an agent that is not generated",
		"remove the pin, or add the cluster, or enable its drift detection")
	OverrideNotApplied = Rules.Define(finding.Warning, "OverrideNotApplied",
		"in Overrides mode, a cluster that needs an override annotation is left out of the output, by local-config or generated-only",
		"apply the cluster from precast's output; if another tool makes it, select it in spec.inputs.external and use `precast-shim run`")
	ClusterStub = Rules.Define(finding.Warning, "ClusterStub",
		"a cluster in the output stands in for one that another tool makes; applying it can wipe that tool's fields, and pruning it deletes the cluster",
		`annotate it precast.dev/external: "true", or select it in spec.inputs.external`)

	ExternalClusterOverride = Rules.Define(finding.Info, "ExternalClusterOverride",
		"in Overrides mode, an external cluster needs an override, which a render does not write",
		"apply it with `precast-shim run --once --config DIR`, or keep `precast-shim run` going")
)

// Codes of precast import.
var (
	DuplicateLiveAgent = Rules.Define(finding.Error, "DuplicateLiveAgent",
		"one cluster has two live agents of one feature, which stalls the classifier and makes the addon-controller delete both",
		"delete all but the oldest, remove the others from whatever applies them, and export again")
	AgentOutsideNamespace = Rules.Define(finding.Warning, "AgentOutsideNamespace",
		"a live agent is outside the Sveltos namespace, where Sveltos does not look for it, so it is not pinned",
		"delete it if it is left over; if the export holds two installs of Sveltos, import each on its own")
	MixedSveltosVersions = Rules.Define(finding.Warning, "MixedSveltosVersions",
		"the live agents and controllers do not all run one Sveltos release",
		"let the upgrade finish, which waits for paused and unready clusters, and export again")
	MixedAgentImages = Rules.Define(finding.Warning, "MixedAgentImages",
		"some live agents run another image than the rest, and no patch in the export explains it",
		"export the clusters too, so that their own patches count; or add a patch that keeps the image")
	LiveVersionUntested = Rules.Define(finding.Warning, "LiveVersionUntested",
		"the live Sveltos is newer than any whose agents precast is known to match, so the imported settings do not render yet",
		SupplyTemplate)
	PartialDriftDetection = Rules.Define(finding.Warning, "PartialDriftDetection",
		"only some clusters have a live drift-detection-manager",
		"label those clusters and set spec.sveltos.driftDetection.clusterSelector, or every cluster gets one")
	StaleSetting = Rules.Define(finding.Error, "StaleSetting",
		"the RenderConfig has another Sveltos version or namespace than the live one; in Overrides mode another version only warns",
		"set the live value")
)
