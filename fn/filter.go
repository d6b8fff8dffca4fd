package fn

import (
	"bytes"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Filter is precast as a step of a kyaml pipeline. kyaml holds every object in memory, so for a large fleet prefer [Run].
type Filter struct {
	// Config is a RenderConfig, or a ConfigMap whose keys are settings. It may be nil: a RenderConfig among the nodes serves too.
	Config *yaml.RNode
	// Report, if set, is called with each finding, warnings included.
	Report func(Finding)
}

var _ kio.Filter = Filter{}

// Filter returns the inputs and what is generated from them, in place of what an earlier pass generated.
// It does not change the given nodes. If a finding is an error, it returns no nodes and a *RefusedError.
func (f Filter) Filter(nodes []*yaml.RNode) ([]*yaml.RNode, error) {
	var request, reply bytes.Buffer
	writer := kio.ByteWriter{
		Writer: &request, FunctionConfig: f.Config, KeepReaderAnnotations: true,
		WrappingAPIVersion: kio.ResourceListAPIVersion, WrappingKind: kio.ResourceListKind,
	}
	if err := writer.Write(nodes); err != nil {
		return nil, fmt.Errorf("encoding the nodes: %w", err)
	}
	findings, err := Run(&request, &reply)
	if f.Report != nil {
		for _, found := range findings {
			f.Report(found)
		}
	}
	if err != nil {
		return nil, err
	}
	return (&kio.ByteReader{Reader: &reply, OmitReaderAnnotations: true}).Read()
}
