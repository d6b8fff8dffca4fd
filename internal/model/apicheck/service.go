package apicheck

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

func (c *checker) service(service *corev1.Service) {
	path, spec := node.Path{"spec"}, &service.Spec
	enum(c, path.Child("type"), spec.Type, "ClusterIP", "ExternalName", "LoadBalancer", "NodePort")
	enum(c, path.Child("sessionAffinity"), spec.SessionAffinity, "ClientIP", "None")
	c.labels(path.Child("selector"), spec.Selector)
	if spec.Type == corev1.ServiceTypeExternalName {
		c.require(path.Child("externalName"), spec.ExternalName != "")
	} else {
		headless := spec.ClusterIP == corev1.ClusterIPNone || slices.Contains(spec.ClusterIPs, corev1.ClusterIPNone)
		c.require(path.Child("ports"), headless || len(spec.Ports) > 0)
	}
	c.servicePorts(path.Child("ports"), spec)
}

func (c *checker) servicePorts(list node.Path, spec *corev1.ServiceSpec) {
	seenNames, seenPorts := names{}, names{}
	for i, port := range spec.Ports {
		path := list.Index(i)
		c.require(path.Child("name"), port.Name != "" || len(spec.Ports) == 1)
		c.text(path.Child("name"), port.Name, dnsLabel)
		c.unique(path.Child("name"), port.Name, seenNames)
		c.port(path.Child("port"), port.Port)
		c.unique(path.Child("port"), fmt.Sprintf("%d/%s", port.Port, cmp.Or(port.Protocol, corev1.ProtocolTCP)), seenPorts)
		enum(c, path.Child("protocol"), port.Protocol, protocols...)
		if port.TargetPort.IntVal != 0 || port.TargetPort.StrVal != "" {
			c.portOrName(path.Child("targetPort"), port.TargetPort)
		}
		if port.NodePort != 0 {
			c.port(path.Child("nodePort"), port.NodePort)
			c.forbid(path.Child("nodePort"), spec.Type == "" || spec.Type == corev1.ServiceTypeClusterIP, "when the type is ClusterIP")
		}
	}
}
