package krm

import (
	"io"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// ServePlugin is kustomize's legacy plugin: the config in a file, and plain YAML in and out.
// The error is for a failed write.
func ServePlugin(configFile string, r io.Reader, w io.Writer) (finding.List, error) {
	configs, findings := input.Paths([]string{configFile}, nil, input.Options{})
	if !findings.Failed() && len(configs) != 1 {
		findings.Add(finding.New(finding.InvalidFunctionConfig, finding.Place{File: configFile}, "holds %s, not one", finding.Plural(len(configs), "object")).
			WithFix("to render a file, run precast render %s", configFile))
	}
	if findings.Failed() {
		return findings, nil
	}
	items, findings := input.Stream("<stdin>", r, input.Options{Keep: func(o *object.Object) *object.Object { return Stub(withoutPlace(o)) }})
	config := withoutPlace(configs[0])
	if len(items) == 0 && !findings.Failed() {
		return finding.List{finding.New(finding.UsedAsGenerator, finding.At(config), "precast was given no resources on stdin")}, nil
	}
	reply := Run(items, config, findings)
	return reply.Findings, output.Each(w, reply.Items, func(out []byte, item Item) []byte { return output.Document(out, item.Manifest) })
}

// withoutPlace forgets where an object was read: kustomize's streams and temporary files mean nothing to the user.
func withoutPlace(o *object.Object) *object.Object {
	placeless := *o
	placeless.File, placeless.Lines = "", false
	return &placeless
}
