package apicheck

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/node"
)

// PullPolicies are the values of imagePullPolicy.
var PullPolicies = []string{"Always", "IfNotPresent", "Never"}

var (
	protocol     = oneOf("SCTP", "TCP", "UDP")
	optionalPort = between(1, math.MaxUint16)
	requiredPort = mustBeBetween(1, math.MaxUint16)
	headerName   = syntax{validation.IsHTTPHeaderName, "header name", "use letters, digits and dashes"}
)

var containerRules = []typeRules{
	rulesFor(fields{
		"name":                       mustBe(dnsLabel),
		"imagePullPolicy":            oneOf(PullPolicies...),
		"terminationMessagePolicy":   oneOf("FallbackToLogsOnError", "File"),
		"env ports":                  uniqueBy("name"),
		"resizePolicy":               uniqueBy("resourceName"),
		"volumeMounts":               uniqueBy("mountPath"),
		"volumeDevices":              all(uniqueBy("name"), uniqueBy("devicePath")),
		"restartPolicyRules":         gated("ContainerRestartRules"),
		"livenessProbe startupProbe": valued((*checker).restartingProbe),
		"readinessProbe":             valued((*checker).readinessProbe),
	}, (*checker).image),
	rulesFor[corev1.ContainerPort](fields{"name": is(portName), "containerPort": requiredPort, "hostPort": optionalPort, "protocol": protocol}),
	rulesFor[corev1.ContainerResizePolicy](fields{"resourceName": mustBeOneOf("cpu", "memory"), "restartPolicy": mustBeOneOf("NotRequired", "RestartContainer")}),
	rulesFor(fields{
		"initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold": nonNegative,
		"terminationGracePeriodSeconds": between(1, math.MaxInt64),
	}, func(c *checker, path node.Path, probe *corev1.Probe) { c.exactlyOne(path, probe.ProbeHandler) }),
	rulesFor[corev1.Lifecycle](fields{"stopSignal": gated("ContainerStopSignals")}),
	rulesFor(nil, oneAlternative[corev1.LifecycleHandler]),
	rulesFor[corev1.ExecAction](fields{"command": required}),
	rulesFor[corev1.SleepAction](fields{"seconds": nonNegative}),
	rulesFor[corev1.GRPCAction](fields{"port": requiredPort, "mode": tooNew}),
	rulesFor[corev1.HTTPHeader](fields{"name": mustBe(headerName)}),
	rulesFor(fields{"scheme": oneOf("HTTP", "HTTPS"), "protocol": tooNew},
		func(c *checker, path node.Path, get *corev1.HTTPGetAction) {
			c.portOrName(path.Child("port"), get.Port)
		}),
	rulesFor(nil, func(c *checker, path node.Path, socket *corev1.TCPSocketAction) {
		c.portOrName(path.Child("port"), socket.Port)
	}),
}

func (c *checker) image(path node.Path, container *corev1.Container) {
	if container.Image == "" {
		c.refuse(path.Child("image"), fmt.Sprintf("is required, and container %.100q has none", container.Name),
			"give it an image; to change an existing container, give the patch that container's name")
	}
}

func (c *checker) restartingProbe(path node.Path, probe corev1.Probe) {
	if probe.SuccessThreshold > 1 {
		c.refuse(path.Child("successThreshold"), "must be 1, except in a readiness probe", "remove it")
	}
}

func (c *checker) readinessProbe(path node.Path, probe corev1.Probe) {
	c.forbid(path.Child("terminationGracePeriodSeconds"), probe.TerminationGracePeriodSeconds != nil, "in a readiness probe")
}
