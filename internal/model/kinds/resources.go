package kinds

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// leastMemory catches a unit that is missing or mistyped, with which the pod could not start.
const leastMemory = 1 << 20

var resourceNames = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// CheckResources reports those of an input's resources, if any, with which the shim could not run.
func CheckResources(o *object.Object, field node.Path, resources *schemas.ContainerResources) finding.List {
	if resources == nil {
		return nil
	}
	return append(checkAmounts(o, field.Child("requests"), resources.Requests, resources.Limits),
		checkAmounts(o, field.Child("limits"), resources.Limits, nil)...)
}

func checkAmounts(o *object.Object, field node.Path, amounts, limits corev1.ResourceList) finding.List {
	var findings finding.List
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		refuse := func(fix, format string, args ...any) {
			findings.Add(finding.New(finding.InvalidField, finding.At(o, field.Child(string(name))...), format, args...).WithFix("%s", fix))
		}
		amount := amounts[name]
		switch limit, limited := limits[name]; {
		case !slices.Contains(resourceNames, name):
			refuse("write cpu, memory or ephemeral-storage", "is not a resource that the shim uses")
		case amount.Sign() < 0:
			refuse("write 0 or more", "%s is negative", &amount)
		case name == corev1.ResourceMemory && amount.Sign() > 0 && amount.CmpInt64(leastMemory) < 0:
			refuse("write a unit such as Mi: a bare number is bytes, and m is thousandths of one", "%s is under 1Mi", &amount)
		case limited && limit.Sign() >= 0 && amount.Cmp(limit) > 0:
			refuse("lower the request, or raise the limit", "%s is above the limit of %s", &amount, &limit)
		}
	}
	return findings
}
