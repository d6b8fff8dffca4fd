package finding

// Codes of the pipeline and its hosts.
var (
	ReservedAnnotation = Core.Define(Error, "ReservedAnnotation",
		"an input, or a manager's additionalMetadata, has an annotation by which precast, kustomize or kpt track or drop objects",
		"remove the annotation, or use another key")
	UnknownKind = Core.Define(Error, "UnknownKind",
		"an object looks like one of precast's inputs, but its kind is misspelt or its apiVersion is wrong",
		"correct the kind or the apiVersion")
	MissingNamespace = Core.Define(Error, "MissingNamespace",
		"a cluster or another input has no namespace, which is part of what is generated for it",
		"add metadata.namespace, or give a default with spec.inputs.namespace or -n")
	MultipleRenderConfigs = Core.Define(Error, "MultipleRenderConfigs",
		"there is more than one RenderConfig",
		"keep one, or render their folders apart")
	InvalidFunctionConfig = Core.Define(Error, "InvalidFunctionConfig",
		"the function config is neither a RenderConfig nor a ConfigMap",
		"pass a RenderConfig, or a ConfigMap whose keys are the paths of its settings, such as inputs.namespace")
	UsedAsGenerator = Core.Define(Error, "UsedAsGenerator",
		"kustomize gave precast no resources, as it does to whatever is listed under generators",
		"list precast's config under transformers: in kustomization.yaml, and the inputs under resources:")
	NoInputs = Core.Define(Error, "NoInputs",
		"nothing that was read is of a kind that precast knows",
		"check the path, or pass --allow-empty if an empty render is intended")
	UnknownTarget = Core.Define(Error, "UnknownTarget",
		"the target is not a cluster that has objects of its own in this render",
		"name a pull-mode cluster, or any cluster under placement: Managed")
	InvalidOriginal = Core.Define(Error, "InvalidOriginal",
		"an input's precast.dev/original or precast.dev/protected annotation is damaged, or is from a later release",
		"restore the file from Git, or remove the annotation together with the fields that it lists")

	ShimImageDefaulted = Core.Define(Warning, "ShimImageDefaulted",
		"a generated container runs precast-shim, and spec.shim.image is not set",
		"push precast-shim's image to your registry, and set spec.shim.image in the RenderConfig")
	KeepMarksLost = Core.Define(Warning, "KeepMarksLost",
		"an overlay adds a cluster after precast has run, or overwrites one of the keep marks, so a tool that prunes may delete the object",
		"list precast in the outermost kustomization, so that it runs last; `precast argocd generate` puts the marks back itself")
	OnlySettings = Core.Define(Warning, "OnlySettings",
		"precast found its settings, but nothing to generate from, so a tool that prunes would remove all that it generated before",
		"check the path and the excludes, or pass --allow-empty if an empty render is intended")
	AmbiguousValue = Core.Define(Warning, "AmbiguousValue",
		"kubectl reads an unquoted yes, no, on or off as a boolean and decodes !!binary, but precast writes text, as it cannot tell what the field takes",
		"write true or false for a boolean, and put text in quotes")
	ExternalMatchedNothing = Core.Define(Warning, "ExternalMatchedNothing",
		"an entry of spec.inputs.external selects no input, so what it was meant for may be written",
		"correct the entry, or remove it")

	ManagedClusterObjects = Core.Define(Info, "ManagedClusterObjects",
		"some clusters run their agents themselves, so those are not in the management cluster's output",
		"render each with --target KIND/NAMESPACE/NAME, or all with -o DIR")
)
