package rpp

import (
	"net/netip"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func (r *reader) addresses(listed []string, nodes []*object.Object) {
	field := node.Path{"spec", "addresses"}
	var addresses []netip.Addr
	for i, text := range listed {
		address, problem, fix := parseAddress(text)
		if problem != "" {
			r.invalid(field.Index(i), fix, "%.60q %s", text, problem)
		}
		addresses = append(addresses, address)
	}
	selector := node.Get(r.source.Node, selectorField...)
	switch {
	case node.IsNull(selector), node.IsString(selector) && strings.TrimSpace(selector.Value) == "":
	case len(listed) > 0:
		r.invalid(selectorField, "remove one of the two", "cannot be set together with spec.addresses")
	default:
		field, addresses = selectorField, r.nodeAddresses(selector, nodes)
	}
	r.set(field, func(p *proxy) { p.addresses = addresses })
}

// parseAddress returns an IP address that another machine can dial, or else the problem and its fix.
func parseAddress(text string) (address netip.Addr, problem, fix string) {
	address, err := netip.ParseAddr(text)
	switch {
	case err != nil:
		return address, "is not an IP address", addressFix(text)
	case address.Zone() != "":
		return address, "has a zone, which means nothing on another machine", "remove the % and what follows it"
	case address.Unmap().IsUnspecified(), address.Unmap().IsMulticast():
		return address, "is not the address of one machine", "write the address by which clients reach the node"
	}
	return address, "", ""
}

func addressFix(text string) string {
	if _, err := netip.ParseAddrPort(text); err == nil {
		return "write the address alone, and the port in spec.port"
	}
	if _, err := netip.ParsePrefix(text); err == nil {
		return "write the address alone, without a prefix length"
	}
	if strings.HasPrefix(text, "[") {
		return "write the address without brackets"
	}
	return "write an address such as 192.0.2.10 or 2001:db8::1; a host name belongs in spec.publicEndpoint"
}
