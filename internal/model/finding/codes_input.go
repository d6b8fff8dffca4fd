package finding

// Codes of the reader.
var (
	UnreadableInput = Core.Define(Error, "UnreadableInput",
		"a file or folder is missing, cannot be read, or holds something other than its text",
		"correct the path, or make it readable")
	InvalidSyntax = Core.Define(Error, "InvalidSyntax",
		"a manifest is not valid YAML or JSON",
		"correct the syntax on or just above that line")
	DuplicateKey = Core.Define(Error, "DuplicateKey",
		"a mapping has the same key twice",
		"remove one of them, or join their values")
	InvalidManifest = Core.Define(Error, "InvalidManifest",
		"a document lacks apiVersion, kind or metadata.name, or is a list that cannot be read in full",
		"give it apiVersion, kind and metadata.name, or move it out of the inputs")
	UnquotedValue = Core.Define(Error, "UnquotedValue",
		"YAML reads a name, namespace, label or annotation as something other than text",
		"put the value in quotes")
	InvalidResourceList = Core.Define(Error, "InvalidResourceList",
		"the function's input is not one ResourceList",
		"to render plain manifests from stdin, use `precast render -`")
	UpstreamFunctionFailed = Core.Define(Error, "UpstreamFunctionFailed",
		"a ResourceList among the inputs carries an error result, so its items may be incomplete",
		"correct that error and write the list again")
	VeradcoConfigSkipped = Core.Define(Warning, "VeradcoConfigSkipped",
		"a folder holds a plain veradco configuration, which is no Kubernetes object, or a check has policies and none names veradco's ConfigMap",
		"have a policy object name its ConfigMap, or name the plain file on the command line")
	HelmTemplateSkipped = Core.Define(Warning, "HelmTemplateSkipped",
		"a Helm chart's template, which is never read, mentions a kind that precast reads",
		"pipe `helm template` into `precast render -`, or leave the chart out with --exclude or spec.inputs.exclude")
	KustomizationIgnored = Core.Define(Warning, "KustomizationIgnored",
		"a kustomization that does not list precast does more than list its folder's files, which are read as they are",
		"list precast under transformers:, or set spec.inputs.kustomize (--kustomize) to Always to build it, or to Never")
	KustomizeFailed = Core.Define(Error, "KustomizeFailed",
		"kustomize cannot build a kustomization",
		"correct the kustomization; `kustomize build` shows the same fault")
	KustomizeUnsupported = Core.Define(Error, "KustomizeUnsupported",
		"a kustomization needs another function, Helm or something remote, which precast never runs or fetches",
		"run `kustomize build` yourself, and pipe it into `precast render -` or `precast diff`")
	SeveralOverlays = Core.Define(Error, "SeveralOverlays",
		"the paths hold several kustomizations that each list precast",
		"render each folder on its own")
	OverlayNotApplied = Core.Define(Info, "OverlayNotApplied",
		"kustomize builds one target, so what it does after precast does not reach the other targets",
		"change their objects with precast's settings and patches")
	ChangedAfterPrecast = Core.Define(Info, "ChangedAfterPrecast",
		"an overlay adds or renames a cluster, or changes a ConfigMap, after precast has made or predicted the agents",
		"list precast in the outermost kustomization")
	DanglingOverride = Core.Define(Error, "DanglingOverride",
		"kustomize renamed, moved or removed a patch ConfigMap after precast ran, and a cluster still names the old one",
		"move namePrefix, nameSuffix and namespace to the kustomization that lists precast, and set disableNameSuffixHash on a generated ConfigMap")
	InputLimitExceeded = Core.Define(Error, "InputLimitExceeded",
		"the input is past a limit on size, nesting or alias expansion",
		"split the input, or leave out what is not a manifest")
)
