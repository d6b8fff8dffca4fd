package rpp

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

var selectorField = node.Path{"spec", "nodeSelector"}

func (r *reader) nodeAddresses(written *node.Node, nodes []*object.Object) []netip.Addr {
	selector, problems := decode.Selector(written, "node-role.kubernetes.io/control-plane")
	for _, problem := range problems {
		r.invalid(selectorField.Child(problem.Path...), problem.Fix, "%s", problem.Message)
	}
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
