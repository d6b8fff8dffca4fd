package apicheck

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

// PullPolicies are the values of imagePullPolicy.
var PullPolicies = []string{"Always", "IfNotPresent", "Never"}

var protocols = []string{"SCTP", "TCP", "UDP"}

func (c *checker) container(path node.Path, container *corev1.Container) {
	c.requiredText(path.Child("name"), container.Name, dnsLabel)
	if container.Image == "" {
		c.refuse(path.Child("image"), fmt.Sprintf("is required, and container %.100q has none", container.Name),
			"give it an image; to change an existing container, give the patch that container's name")
	}
	enum(c, path.Child("imagePullPolicy"), container.ImagePullPolicy, PullPolicies...)
	enum(c, path.Child("terminationMessagePolicy"), container.TerminationMessagePolicy, "FallbackToLogsOnError", "File")
	c.env(path.Child("env"), container.Env)
	c.envFrom(path.Child("envFrom"), container.EnvFrom)
	c.resources(path.Child("resources"), container.Resources)
	c.containerSecurity(path.Child("securityContext"), container.SecurityContext)
	c.lifecycle(path.Child("lifecycle"), container.Lifecycle)
	for name, probe := range probes(container) {
		if probe != nil {
			c.probe(path.Child(name), probe, name == "readinessProbe")
		}
	}
}

func (c *checker) containerPorts(list node.Path, ports []corev1.ContainerPort, hostNetwork bool) {
	seen := names{}
	for i, port := range ports {
		path := list.Index(i)
		c.text(path.Child("name"), port.Name, portName)
		c.unique(path.Child("name"), port.Name, seen)
		c.port(path.Child("containerPort"), port.ContainerPort)
		enum(c, path.Child("protocol"), port.Protocol, protocols...)
		if port.HostPort == 0 {
			continue
		}
		c.port(path.Child("hostPort"), port.HostPort)
		if hostNetwork && port.HostPort != port.ContainerPort {
			c.refuse(path.Child("hostPort"), "must equal containerPort under hostNetwork", "remove it")
		}
	}
}

func probes(container *corev1.Container) map[string]*corev1.Probe {
	return map[string]*corev1.Probe{
		"livenessProbe": container.LivenessProbe, "readinessProbe": container.ReadinessProbe, "startupProbe": container.StartupProbe,
	}
}

func (c *checker) probe(path node.Path, probe *corev1.Probe, readiness bool) {
	c.exactlyOne(path, probe.ProbeHandler)
	c.actions(path, probe.Exec, probe.HTTPGet, probe.TCPSocket)
	if probe.GRPC != nil {
		c.port(path.Child("grpc", "port"), probe.GRPC.Port)
	}
	notNegative(c, path.Child("initialDelaySeconds"), &probe.InitialDelaySeconds)
	notNegative(c, path.Child("timeoutSeconds"), &probe.TimeoutSeconds)
	notNegative(c, path.Child("periodSeconds"), &probe.PeriodSeconds)
	notNegative(c, path.Child("successThreshold"), &probe.SuccessThreshold)
	notNegative(c, path.Child("failureThreshold"), &probe.FailureThreshold)
	if readiness {
		c.forbid(path.Child("terminationGracePeriodSeconds"), probe.TerminationGracePeriodSeconds != nil, "in a readiness probe")
	} else if probe.SuccessThreshold > 1 {
		c.refuse(path.Child("successThreshold"), "must be 1, except in a readiness probe", "remove it")
	}
}

func (c *checker) lifecycle(path node.Path, lifecycle *corev1.Lifecycle) {
	if lifecycle == nil {
		return
	}
	for name, hook := range map[string]*corev1.LifecycleHandler{"postStart": lifecycle.PostStart, "preStop": lifecycle.PreStop} {
		if hook != nil {
			c.exactlyOne(path.Child(name), *hook)
			c.actions(path.Child(name), hook.Exec, hook.HTTPGet, hook.TCPSocket)
		}
	}
}

func (c *checker) actions(path node.Path, exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	if exec != nil {
		c.require(path.Child("exec", "command"), len(exec.Command) > 0)
	}
	if get != nil {
		c.portOrName(path.Child("httpGet", "port"), get.Port)
		enum(c, path.Child("httpGet", "scheme"), get.Scheme, "HTTP", "HTTPS")
	}
	if socket != nil {
		c.portOrName(path.Child("tcpSocket", "port"), socket.Port)
	}
}
