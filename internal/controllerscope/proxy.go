package controllerscope

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/schemas"
)

// leastMemory catches a unit that is missing or mistyped, with which the pod could not start.
const leastMemory = 1 << 20

var (
	recheckField   = node.Path{"spec", "proxy", "recheck"}
	resourcesField = node.Path{"spec", "proxy", "resources"}

	resourceNames = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
)

// checkProxy is needed since the last check covers only generated Deployments, not edited ones.
func checkProxy(o *object.Object, proxy schemas.ScopeProxy) finding.List {
	var findings finding.List
	if interval, _ := time.ParseDuration(proxy.Recheck); proxy.Recheck != "" && interval < time.Second {
		findings.Add(invalid(o, recheckField, "write a number and a unit, such as 30s or 2m", "%q is not a second or more, in s, m or h", proxy.Recheck))
	}
	if resources := proxy.Resources; resources != nil {
		findings.Add(checkAmounts(o, resourcesField.Child("requests"), resources.Requests, resources.Limits)...)
		findings.Add(checkAmounts(o, resourcesField.Child("limits"), resources.Limits, nil)...)
	}
	return findings
}

func checkAmounts(o *object.Object, field node.Path, amounts, limits corev1.ResourceList) finding.List {
	var findings finding.List
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		at, amount := field.Child(string(name)), amounts[name]
		switch limit, limited := limits[name]; {
		case !slices.Contains(resourceNames, name):
			findings.Add(invalid(o, at, "write cpu, memory or ephemeral-storage", "is not a resource that the proxy uses"))
		case amount.Sign() < 0:
			findings.Add(invalid(o, at, "write 0 or more", "%s is negative", &amount))
		case name == corev1.ResourceMemory && amount.Sign() > 0 && amount.CmpInt64(leastMemory) < 0:
			findings.Add(invalid(o, at, "write a unit such as Mi: a bare number is bytes, and m is thousandths of one", "%s is under 1Mi", &amount))
		case limited && limit.Sign() >= 0 && amount.Cmp(limit) > 0:
			findings.Add(invalid(o, at, "lower the request, or raise the limit", "%s is above the limit of %s", &amount, &limit))
		}
	}
	return findings
}
