package apicheck

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/node"
)

var podRules = []typeRules{
	rulesFor[corev1.PodTemplateSpec](nil, (*checker).podAnnotations),
	rulesFor(fields{
		"containers": required,
		"ephemeralContainers activeDeadlineSeconds": forbidden("in a Deployment"),
		"restartPolicy": oneOf("Always"),
		"priorityClassName runtimeClassName nodeName": is(subdomain),
		"hostname subdomain":                          is(dnsLabel),
		"dnsPolicy":                                   oneOf("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
		"preemptionPolicy":                            oneOf("Never", "PreemptLowerPriority"),
		"nodeSelector":                                validLabels,
		"volumes schedulingGates resourceClaims":      uniqueBy("name"),
		"overhead":                                    valued((*checker).quantities),
		"topologySpreadConstraints":                   valued((*checker).distinctSpreads),
		"hostnameOverride":                            gated("HostnameOverride"),
		"schedulingGroup evictionResponders":          tooNew,
	}, (*checker).pod, (*checker).containers, (*checker).hostPorts, (*checker).podResources, (*checker).podSecurity),
	rulesFor[corev1.PodOS](fields{"name": mustBeOneOf("linux", "windows")}),
	rulesFor[corev1.PodReadinessGate](fields{"conditionType": mustBe(labelKey)}),
	rulesFor[corev1.PodSchedulingGate](fields{"name": mustBe(labelKey)}),
	rulesFor[corev1.HostAlias](fields{"ip": mustBe(ipAddress), "hostnames": each(is(subdomain))}),
	rulesFor(fields{"nameservers": all(atMost(3), each(is(ipAddress))), "searches": all(atMost(32), each(is(searchDomain)))},
		func(c *checker, path node.Path, config *corev1.PodDNSConfig) {
			c.size(path.Child("searches"), len(strings.Join(config.Searches, " ")), 2048, "2048 characters")
		}),
	rulesFor[corev1.PodDNSConfigOption](fields{"name": required}),
}

var searchDomain = satisfying(func(domain string) bool {
	return domain == "." || len(validation.IsDNS1123SubdomainWithUnderscore(strings.TrimSuffix(domain, "."))) == 0
}, "search domain", subdomain.fix)

func (c *checker) pod(path node.Path, pod *corev1.PodSpec) {
	c.text(path.Child("serviceAccountName"), cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), subdomain)
	if pod.DNSPolicy == corev1.DNSNone && (pod.DNSConfig == nil || len(pod.DNSConfig.Nameservers) == 0) {
		c.refuse(path.Child("dnsConfig", "nameservers"), "is required when dnsPolicy is None", "list a name server, or use another dnsPolicy")
	}
}

// placedContainer is a container or an init container, with its path.
type placedContainer struct {
	*corev1.Container
	path node.Path
	init bool
}

func containersOf(path node.Path, pod *corev1.PodSpec) (found []placedContainer) {
	for i := range pod.Containers {
		found = append(found, placedContainer{&pod.Containers[i], path.Child("containers", strconv.Itoa(i)), false})
	}
	for i := range pod.InitContainers {
		found = append(found, placedContainer{&pod.InitContainers[i], path.Child("initContainers", strconv.Itoa(i)), true})
	}
	return found
}

func isSidecar(container *corev1.Container) bool {
	return orZero(container.RestartPolicy) == corev1.ContainerRestartPolicyAlways
}

// containers checks each container against the rest of its pod.
func (c *checker) containers(path node.Path, pod *corev1.PodSpec) {
	seen := names{}
	for _, container := range containersOf(path, pod) {
		c.unique(container.path.Child("name"), container.Name, seen)
		c.mounts(container, pod.Volumes)
		c.devices(container, pod.Volumes)
		c.claims(container.path.Child("resources", "claims"), container.Resources.Claims, pod.ResourceClaims)
		c.restarts(container)
		c.sleeps(container, pod.TerminationGracePeriodSeconds)
	}
}

func (c *checker) restarts(container placedContainer) {
	if container.init && isSidecar(container.Container) {
		return
	}
	if orZero(container.RestartPolicy) != "" {
		c.dropped(container.path.Child("restartPolicy"), "ContainerRestartRules")
	}
	if !container.init {
		return
	}
	const when = "in an init container without restartPolicy: Always"
	c.forbid(container.path.Child("lifecycle"), container.Lifecycle != nil, when)
	c.forbid(container.path.Child("livenessProbe"), container.LivenessProbe != nil, when)
	c.forbid(container.path.Child("readinessProbe"), container.ReadinessProbe != nil, when)
	c.forbid(container.path.Child("startupProbe"), container.StartupProbe != nil, when)
}

func (c *checker) sleeps(container placedContainer, gracePeriod *int64) {
	if container.Lifecycle == nil {
		return
	}
	grace := *cmp.Or(gracePeriod, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	if grace < 0 {
		grace = 1 // As the server reads it.
	}
	for name, hook := range map[string]*corev1.LifecycleHandler{"postStart": container.Lifecycle.PostStart, "preStop": container.Lifecycle.PreStop} {
		if hook != nil && hook.Sleep != nil && hook.Sleep.Seconds > grace {
			c.refuse(container.path.Child("lifecycle", name, "sleep", "seconds"), "is longer than the pod's terminationGracePeriodSeconds",
				fmt.Sprintf("write at most %d, or raise the grace period", grace))
		}
	}
}

// hostPorts finds the ports that two running containers would both take on the node.
func (c *checker) hostPorts(path node.Path, pod *corev1.PodSpec) {
	seen := names{}
	for _, container := range containersOf(path, pod) {
		if container.init {
			seen = names{} // Init containers run one at a time.
		}
		for i, port := range container.Ports {
			at := container.path.Child("ports", strconv.Itoa(i), "hostPort")
			if pod.HostNetwork && !container.init && port.HostPort != 0 && port.HostPort != port.ContainerPort {
				c.refuse(at, "must equal containerPort under hostNetwork", "remove it")
			}
			if port.HostPort != 0 {
				c.unique(at, fmt.Sprintf("%s:%d/%s", port.HostIP, port.HostPort, cmp.Or(port.Protocol, corev1.ProtocolTCP)), seen)
			}
		}
	}
}
