package rpp

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

var selectorField = node.Path{"spec", "nodeSelector"}

const selectorFix = "write a label selector, such as node-role.kubernetes.io/control-plane"

func (r *reader) nodeAddresses(written *node.Node, nodes []*object.Object) []netip.Addr {
	selector := r.selector(written)
	if selector == nil {
		return nil
	}
	var addresses []netip.Addr
	picked := 0
	for _, n := range nodes {
		if selector.Matches(object.Labels{Node: node.Get(n.Node, "metadata", "labels")}) {
			picked++
			addresses = append(addresses, r.internalAddresses(n)...)
		}
	}
	if len(addresses) == 0 {
		r.findings.Add(finding.New(rpp.NodeSelectorMatchedNothing, finding.At(r.source, selectorField...),
			"%q yields no address: it picks %d of %s in the input", selector, picked, finding.Plural(len(nodes), "Node")))
	}
	return addresses
}

func (r *reader) internalAddresses(n *object.Object) []netip.Addr {
	list := node.Path{"status", "addresses"}
	var addresses []netip.Addr
	for i, entry := range node.Items(node.Get(n.Node, list...)) {
		if node.Text(entry, "type") != string(corev1.NodeInternalIP) {
			continue
		}
		text := node.Text(entry, "address")
		address, problem, _ := parseAddress(text)
		if problem != "" {
			r.findings.Add(finding.New(finding.InvalidField, finding.At(n, list.Index(i).Child("address")...), "%.60q %s", text, problem).
				WithFix("correct it, or export the Node again"))
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		r.findings.Add(finding.New(rpp.NodeAddressMissing, finding.At(n, list...),
			"has no InternalIP address, so %s does not publish it", r.source.ID))
	}
	return addresses
}

// selector parses a selector string, a map of labels or a LabelSelector. It returns nil for an invalid one.
func (r *reader) selector(written *node.Node) labels.Selector {
	var selector labels.Selector
	var err error
	if node.IsString(written) {
		selector, err = labels.Parse(written.Value)
	} else if structured, ok := r.structuredSelector(written); ok {
		selector, err = metav1.LabelSelectorAsSelector(structured)
	}
	if err != nil {
		r.invalid(selectorField, selectorFix, "is not a label selector: %v", err)
		return nil
	}
	return selector
}

func (r *reader) structuredSelector(written *node.Node) (*metav1.LabelSelector, bool) {
	var selector metav1.LabelSelector
	var target any = &selector.MatchLabels
	for key, value := range node.Fields(written) {
		if !node.IsScalar(value) || key == "matchLabels" || key == "matchExpressions" {
			target = &selector
		}
	}
	problems := decode.Into(written, target)
	for _, problem := range problems {
		r.invalid(selectorField.Child(problem.Path...), problem.Fix, "%s", problem.Message)
	}
	if len(problems) > 0 {
		return nil, false
	}
	// Validate first: LabelSelectorAsSelector reports only one invalid label, chosen by map order.
	errs := metav1validation.ValidateLabelSelector(&selector, metav1validation.LabelSelectorValidationOptions{}, field.NewPath("selector"))
	for _, err := range errs {
		r.invalid(selectorField, selectorFix, "is not a label selector: %s", err.ErrorBody())
	}
	return &selector, len(errs) == 0
}
