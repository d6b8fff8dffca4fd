package finding

// Codes of the reader.
var (
	UnreadableInput = define(Error, "UnreadableInput",
		"a file or folder is missing, cannot be read, or holds something other than its text",
		"correct the path, or make it readable")
	InvalidSyntax = define(Error, "InvalidSyntax",
		"a manifest is not valid YAML or JSON",
		"correct the syntax on or just above that line")
	DuplicateKey = define(Error, "DuplicateKey",
		"a mapping has the same key twice",
		"remove one of them, or join their values")
	InvalidManifest = define(Error, "InvalidManifest",
		"a document lacks apiVersion, kind or metadata.name, or is a list that cannot be read in full",
		"give it apiVersion, kind and metadata.name, or move it out of the inputs")
	UnquotedValue = define(Error, "UnquotedValue",
		"YAML reads a name, namespace, label or annotation as something other than text",
		"put the value in quotes")
	InvalidResourceList = define(Error, "InvalidResourceList",
		"the function's input is not one ResourceList",
		"to render plain manifests from stdin, use `precast render -`")
	UpstreamFunctionFailed = define(Error, "UpstreamFunctionFailed",
		"a ResourceList among the inputs carries an error result, so its items may be incomplete",
		"correct that error and write the list again")
	VeradcoConfigSkipped = define(Warning, "VeradcoConfigSkipped",
		"a folder holds a plain veradco configuration, which is no Kubernetes object",
		"put it under an AdmissionPolicy's spec, or name the file on the command line")
	InputLimitExceeded = define(Error, "InputLimitExceeded",
		"the input is past a limit on size, nesting or alias expansion",
		"split the input, or leave out what is not a manifest")
)
