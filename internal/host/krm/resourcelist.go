package krm

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Serve reads a ResourceList, and writes the one that answers it. The error is for a failed write.
//
// A failed run is answered with results and no items: whoever misses the exit code finds nothing to apply.
func Serve(r io.Reader, w io.Writer, limits input.Options) (finding.List, error) {
	limits.Keep = Stub
	request, readFindings := input.ReadResourceList(r, limits)
	if readFindings.Failed() && len(request.Items) == 0 {
		return readFindings, nil
	}
	reply := Run(request.Items, request.FunctionConfig, readFindings)
	if err := WriteItems(w, reply); err != nil {
		return reply.Findings, err
	}
	var tail []*node.Node
	if config := request.FunctionConfig; config != nil {
		tail = append(tail, node.String("functionConfig"), config.Node)
	}
	if results := mergeResults(request.Results, reply); len(results) > 0 {
		tail = append(tail, node.String("results"), node.List(results...))
	}
	if tail == nil {
		return reply.Findings, nil
	}
	_, err := w.Write(emit.Document(nil, node.Map(tail...)))
	return reply.Findings, err
}

// mergeResults keeps other functions' results, and replaces those of an earlier pass.
func mergeResults(earlier []*node.Node, reply Reply) []*node.Node {
	results := slices.DeleteFunc(slices.Clone(earlier), func(result *node.Node) bool {
		return node.Text(result, "tags", producerTag) == producer
	})
	for _, result := range reply.Results() {
		results = append(results, node.From(result))
	}
	return results
}

// WriteItems writes a ResourceList as far as its items.
func WriteItems(w io.Writer, reply Reply) error {
	head := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n"
	if len(reply.Items) == 0 {
		head = head[:len(head)-1] + " []\n"
	}
	if _, err := io.WriteString(w, head); err != nil {
		return err
	}
	var encodeErr error
	var once sync.Once
	err := output.Each(w, reply.Items, func(out []byte, item Item) []byte {
		if item.input == nil {
			return emit.Item(out, item.Build())
		}
		out, err := appendInput(out, item.input)
		if err != nil {
			once.Do(func() { encodeErr = err })
		}
		return out
	})
	return cmp.Or(err, encodeErr)
}

// appendInput writes an input with kyaml's encoder, since under kpt it is the user's file: comments, styles and anchors stay.
func appendInput(out []byte, o *object.Object) ([]byte, error) {
	n := o.Node
	if o.Written != nil {
		n = o.Written
	}
	buffer := bytes.NewBuffer(out)
	encoder := kyaml.NewEncoder(buffer)
	if err := encoder.Encode(node.List(withQuotedMetadata(n))); err != nil {
		return out, err
	}
	err := encoder.Close()
	return buffer.Bytes(), err
}

// withQuotedMetadata keeps a name such as no from turning into a boolean further down the line.
func withQuotedMetadata(n *node.Node) *node.Node {
	quote := func(value *node.Node) *node.Node {
		if !node.IsString(value) || value.Style != 0 || value.Anchor != "" || !emit.LooksTyped(value.Value) {
			return value
		}
		quoted := *value
		quoted.Style = kyaml.DoubleQuotedStyle
		return &quoted
	}
	n = node.Rewrite(n, quote, "metadata", node.Each)
	n = node.Rewrite(n, quote, "metadata", "labels", node.Each)
	return node.Rewrite(n, quote, "metadata", "annotations", node.Each)
}
