package apicheck

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

// pod checks the pod of a Deployment.
func (c *checker) pod(path node.Path, pod *corev1.PodSpec) {
	c.containers(path, pod, c.volumes(path.Child("volumes"), pod.Volumes))
	c.forbid(path.Child("ephemeralContainers"), len(pod.EphemeralContainers) > 0, "in a Deployment")
	c.forbid(path.Child("activeDeadlineSeconds"), pod.ActiveDeadlineSeconds != nil, "in a Deployment")
	enum(c, path.Child("restartPolicy"), pod.RestartPolicy, "Always")
	c.text(path.Child("serviceAccountName"), cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), subdomain)
	c.text(path.Child("priorityClassName"), pod.PriorityClassName, subdomain)
	if pod.RuntimeClassName != nil {
		c.requiredText(path.Child("runtimeClassName"), *pod.RuntimeClassName, subdomain)
	}
	c.dns(path, pod)
	c.scheduling(path, pod)
	c.podSecurity(path.Child("securityContext"), pod.SecurityContext)
}

func (c *checker) dns(path node.Path, pod *corev1.PodSpec) {
	c.text(path.Child("hostname"), pod.Hostname, dnsLabel)
	c.text(path.Child("subdomain"), pod.Subdomain, dnsLabel)
	enum(c, path.Child("dnsPolicy"), pod.DNSPolicy, "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	if pod.DNSPolicy == corev1.DNSNone && (pod.DNSConfig == nil || len(pod.DNSConfig.Nameservers) == 0) {
		c.refuse(path.Child("dnsConfig", "nameservers"), "is required when dnsPolicy is None", "list a name server, or use another dnsPolicy")
	}
}

func (c *checker) containers(path node.Path, pod *corev1.PodSpec, volumes names) {
	c.require(path.Child("containers"), len(pod.Containers) > 0)
	seen := names{}
	check := func(list string, containers []corev1.Container) {
		for i := range containers {
			container, at := &containers[i], path.Child(list).Index(i)
			c.unique(at.Child("name"), container.Name, seen)
			c.container(at, container)
			c.containerPorts(at.Child("ports"), container.Ports, pod.HostNetwork)
			c.mounts(at.Child("volumeMounts"), container.VolumeMounts, volumes)
		}
	}
	check("containers", pod.Containers)
	check("initContainers", pod.InitContainers)
	for i := range pod.InitContainers {
		c.initContainer(path.Child("initContainers").Index(i), &pod.InitContainers[i])
	}
}

func (c *checker) initContainer(path node.Path, container *corev1.Container) {
	if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
		return
	}
	const when = "in an init container without restartPolicy: Always"
	c.forbid(path.Child("lifecycle"), container.Lifecycle != nil, when)
	for name, probe := range probes(container) {
		c.forbid(path.Child(name), probe != nil, when)
	}
}
