package apicheck

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"

	"precast.dev/precast/internal/model/node"
)

// The fields here are older than the strict syntax of addresses, so the server takes leading zeros in them.
var (
	ipAddress = satisfying(func(ip string) bool { return netutils.ParseIPSloppy(ip) != nil }, "IP address", "write it like 192.0.2.1 or 2001:db8::1, with no port")
	cidr      = satisfying(func(block string) bool { return parseCIDR(block) != nil }, "CIDR block", "write it like 192.0.2.0/24")

	paddedCIDR = satisfying(func(block string) bool { return cidr.allows(strings.TrimSpace(block)) }, cidr.noun, cidr.fix)
	externalIP = satisfying(func(text string) bool {
		ip := netutils.ParseIPSloppy(text)
		return ip != nil && !ip.IsUnspecified() && !ip.IsLoopback() && !ip.IsLinkLocalUnicast() && !ip.IsLinkLocalMulticast()
	}, "external IP address", "write an address that is not loopback, link-local or all zeros")
	clusterIP = satisfying(func(ip string) bool { return ip == corev1.ClusterIPNone || ipAddress.allows(ip) }, ipAddress.noun, "write None, or remove it")
	// serviceName differs from dnsLabel in that it may not start with a digit.
	serviceName = syntax{validation.IsDNS1035Label, dnsLabel.noun, dnsLabel.fix + ", and a letter first"}
)

var networkRules = []typeRules{
	rulesFor(fields{
		"type":            oneOf("ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
		"sessionAffinity": oneOf("ClientIP", "None"),
		"selector":        validLabels,
		"ports":           uniqueBy("name"),
		"clusterIP":       is(clusterIP),
		"clusterIPs":      all(atMost(2), each(is(clusterIP))),
		"externalIPs":     each(is(externalIP)),
		"ipFamilies":      all(atMost(2), each(oneOf("IPv4", "IPv6"))),
		"ipFamilyPolicy":  oneOf("PreferDualStack", "RequireDualStack", "SingleStack"),

		"externalTrafficPolicy internalTrafficPolicy": oneOf("Cluster", "Local"),
		"trafficDistribution":                         oneOf("PreferClose", "PreferSameNode", "PreferSameZone"),
		"loadBalancerSourceRanges":                    each(is(paddedCIDR)),
		"loadBalancerClass":                           is(labelKey),
		"healthCheckNodePort":                         optionalPort,
	}, (*checker).serviceType, (*checker).serviceAddresses, (*checker).servicePorts),
	rulesFor[corev1.ServicePort](fields{
		"name": is(dnsLabel), "port": requiredPort, "nodePort": optionalPort, "protocol": protocol, "appProtocol": is(labelKey),
	}),

	rulesFor[networkingv1.NetworkPolicySpec](fields{"podSelector": validSelector, "policyTypes": all(atMost(2), each(oneOf("Egress", "Ingress")))}),
	rulesFor(fields{"protocol": protocol, "port": valued((*checker).portOrName), "endPort": optionalPort}, (*checker).portRange),
	rulesFor(fields{"podSelector namespaceSelector": validSelector}, func(c *checker, path node.Path, peer *networkingv1.NetworkPolicyPeer) {
		c.either(path, "ipBlock", peer.IPBlock != nil, "selectors", peer.PodSelector != nil || peer.NamespaceSelector != nil)
	}),
	rulesFor(fields{"cidr": mustBe(cidr), "except": each(is(cidr))}, (*checker).exceptions),
}

func parseCIDR(block string) *net.IPNet {
	_, parsed, err := netutils.ParseCIDRSloppy(block)
	if err != nil {
		return nil
	}
	return parsed
}

func (c *checker) service(service *corev1.Service) { c.walk(node.Path{"spec"}, &service.Spec) }

func (c *checker) networkPolicy(policy *networkingv1.NetworkPolicy) {
	c.walk(node.Path{"spec"}, &policy.Spec)
}

// serviceType checks the fields that only some types of Service have.
func (c *checker) serviceType(path node.Path, spec *corev1.ServiceSpec) {
	const unlessBalanced = "unless the type is LoadBalancer"
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	c.forbid(path.Child("loadBalancerSourceRanges"), !balanced && len(spec.LoadBalancerSourceRanges) > 0, unlessBalanced)
	c.forbid(path.Child("loadBalancerClass"), !balanced && spec.LoadBalancerClass != nil, unlessBalanced)
	c.forbid(path.Child("allocateLoadBalancerNodePorts"), !balanced && spec.AllocateLoadBalancerNodePorts != nil, unlessBalanced)
	c.forbid(path.Child("healthCheckNodePort"), spec.HealthCheckNodePort != 0 && (!balanced || spec.ExternalTrafficPolicy != "Local"),
		unlessBalanced+" and externalTrafficPolicy is Local")
	external := balanced || spec.Type == corev1.ServiceTypeNodePort || spec.Type != corev1.ServiceTypeExternalName && len(spec.ExternalIPs) > 0
	c.forbid(path.Child("externalTrafficPolicy"), !external && spec.ExternalTrafficPolicy != "", "for a Service that has no external traffic")
	if spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		const day = 86400
		within(c, path.Child("sessionAffinityConfig", "clientIP", "timeoutSeconds"), orZero(orZero(spec.SessionAffinityConfig).ClientIP).TimeoutSeconds, 1, day)
	}
}

func (c *checker) serviceAddresses(path node.Path, spec *corev1.ServiceSpec) {
	if spec.Type == corev1.ServiceTypeExternalName {
		const when = "when the type is ExternalName"
		c.requiredText(path.Child("externalName"), strings.TrimSuffix(spec.ExternalName, "."), subdomain)
		c.forbid(path.Child("clusterIP"), spec.ClusterIP != "", when)
		c.forbid(path.Child("ipFamilies"), len(spec.IPFamilies) > 0, when)
		c.forbid(path.Child("ipFamilyPolicy"), spec.IPFamilyPolicy != nil, when)
	}
	headless := spec.ClusterIP == corev1.ClusterIPNone
	c.require(path.Child("ports"), headless || len(spec.Ports) > 0 || spec.Type == corev1.ServiceTypeExternalName)
	c.forbid(path.Child("clusterIP"), headless && (spec.Type == "NodePort" || spec.Type == "LoadBalancer"), "to None when the type is "+string(spec.Type))
	if len(spec.ClusterIPs) > 0 && spec.ClusterIPs[0] != spec.ClusterIP || headless && len(spec.ClusterIPs) > 1 {
		c.refuse(path.Child("clusterIPs"), "does not agree with clusterIP", "remove it")
	}
	if len(spec.IPFamilies) == 2 && (spec.IPFamilies[0] == spec.IPFamilies[1] || orZero(spec.IPFamilyPolicy) == corev1.IPFamilyPolicySingleStack) {
		c.refuse(path.Child("ipFamilies"), "has a second family that the Service cannot use", "list one, or both IPv4 and IPv6 with a dual-stack ipFamilyPolicy")
	}
}

func (c *checker) servicePorts(spec node.Path, service *corev1.ServiceSpec) {
	ports, nodePorts := names{}, names{}
	for i, port := range service.Ports {
		path, suffix := spec.Child("ports").Index(i), "/"+string(cmp.Or(port.Protocol, corev1.ProtocolTCP))
		c.require(path.Child("name"), port.Name != "" || len(service.Ports) == 1)
		c.unique(path.Child("port"), strconv.Itoa(int(port.Port))+suffix, ports)
		if port.TargetPort.IntVal != 0 || port.TargetPort.StrVal != "" {
			c.portOrName(path.Child("targetPort"), port.TargetPort)
		}
		if port.NodePort != 0 {
			c.unique(path.Child("nodePort"), strconv.Itoa(int(port.NodePort))+suffix, nodePorts)
			c.forbid(path.Child("nodePort"), service.Type == "" || service.Type == corev1.ServiceTypeClusterIP, "when the type is ClusterIP")
		}
	}
}

func (c *checker) portRange(path node.Path, port *networkingv1.NetworkPolicyPort) {
	switch {
	case port.EndPort == nil:
	case port.Port == nil || port.Port.Type == intstr.String:
		c.forbid(path.Child("endPort"), true, "unless port is a number")
	case *port.EndPort < port.Port.IntVal:
		c.refuse(path.Child("endPort"), "is below port", fmt.Sprintf("write at least %d", port.Port.IntVal))
	}
}

func (c *checker) exceptions(path node.Path, block *networkingv1.IPBlock) {
	whole := parseCIDR(block.CIDR)
	for i, except := range block.Except {
		part := parseCIDR(except)
		if whole == nil || part == nil {
			continue
		}
		wholeBits, _ := whole.Mask.Size()
		if partBits, _ := part.Mask.Size(); partBits <= wholeBits || !whole.Contains(part.IP) {
			c.refuse(path.Child("except").Index(i), "is not a part of cidr", "write a smaller block within "+block.CIDR)
		}
	}
}
