package fn

import (
	"bytes"
	"fmt"
	"strings"

	sdk "github.com/kptdev/krm-functions-sdk/go/fn"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/host/krm"
)

// Processor is precast as a step of a function that is built on the kpt SDK.
// The SDK holds every object in memory, so for a large fleet prefer [Run].
type Processor struct{}

var _ sdk.ResourceListProcessor = Processor{}

// Process replaces the list's items and adds to its results. If it reports false, the items are as they were.
func (Processor) Process(list *sdk.ResourceList) (bool, error) {
	request, findings := input.ReadResourceList(strings.NewReader(encode(list)), input.Options{Keep: krm.Stub})
	reply := krm.Run(request.Items, request.FunctionConfig, findings)
	list.Results = append(list.Results, reply.Results()...)
	if reply.Findings.Failed() {
		return false, nil
	}
	var text bytes.Buffer
	if err := krm.WriteItems(&text, reply); err != nil {
		return false, err
	}
	answer, err := sdk.ParseResourceList(text.Bytes())
	if err != nil {
		return false, fmt.Errorf("handing the objects to the SDK: %w", err)
	}
	list.Items = answer.Items
	return true, nil
}

// encode leaves the caller's list alone, where its ToYAML would sort it.
func encode(list *sdk.ResourceList) string {
	var text strings.Builder
	text.WriteString("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n")
	if config := list.FunctionConfig; config != nil && config.GetKind() != "" {
		text.WriteString("functionConfig:\n  " + indent(config))
	}
	text.WriteString("items:\n")
	for _, item := range list.Items {
		text.WriteString("- " + indent(item))
	}
	return text.String()
}

func indent(o *sdk.KubeObject) string {
	return strings.ReplaceAll(strings.TrimSuffix(o.String(), "\n"), "\n", "\n  ") + "\n"
}
