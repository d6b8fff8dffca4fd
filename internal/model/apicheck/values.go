package apicheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// The functions here check a value that an input supplies for a generated object. Their paths are relative to that value.

// Findings reports the problems of the value at path in an input.
func Findings(input *object.Object, path node.Path, problems []Problem) (findings finding.List) {
	for _, p := range problems {
		findings.Add(finding.New(finding.InvalidField, finding.At(input, path.Child(p.Path...)...), "%s", p.Message).WithFix("%s", p.Fix))
	}
	return findings
}

// OneOf checks a value that may be empty against those allowed.
func OneOf[T ~string](value T, allowed ...string) []Problem {
	return run(nil, func(c *checker) { enum(c, nil, value, allowed...) })
}

// Namespace checks the name of a namespace, which may be empty.
func Namespace(name string) []Problem {
	return run(nil, func(c *checker) { c.text(nil, name, dnsLabel) })
}

// Labels checks labels or a node selector.
func Labels(labels map[string]string) []Problem {
	return run(nil, func(c *checker) { c.labels(nil, labels) })
}

// Annotations checks the keys and the size of annotations.
func Annotations(all map[string]string) []Problem {
	return run(nil, func(c *checker) { c.annotations(nil, all) })
}

// EnvVar checks one environment variable.
func EnvVar(v corev1.EnvVar) []Problem {
	return run(nil, func(c *checker) { c.walk(nil, v.DeepCopy()) })
}

// Toleration checks one toleration.
func Toleration(t corev1.Toleration) []Problem {
	return run(nil, func(c *checker) { c.toleration(nil, &t) })
}

// Resources checks a container's requests and limits.
func Resources(r corev1.ResourceRequirements) []Problem {
	return run(nil, func(c *checker) { c.resources(nil, r.DeepCopy()) })
}

// ShimResources checks the resources, if any, of a precast-shim container. It also refuses those with which the shim could not start.
func ShimResources(r *schemas.ContainerResources) []Problem {
	if r == nil {
		return nil
	}
	const leastMemory = 1 << 20
	own := run(nil, func(c *checker) {
		for field, amounts := range map[string]corev1.ResourceList{"requests": r.Requests, "limits": r.Limits} {
			for name, amount := range amounts {
				switch path := (node.Path{field, string(name)}); {
				case !slices.Contains(standardResources, string(name)):
					c.refuse(path, "is not a resource that the shim uses", "write cpu, memory or ephemeral-storage")
				case name == corev1.ResourceMemory && amount.Sign() > 0 && amount.CmpInt64(leastMemory) < 0:
					c.refuse(path, amount.String()+" is under 1Mi", "write a unit such as Mi: a bare number is bytes, and m is thousandths of one")
				}
			}
		}
	})
	// Of two problems at one path, the shim's own stays. Requests come before limits.
	all := slices.Concat(own, Resources(corev1.ResourceRequirements{Requests: r.Requests, Limits: r.Limits}))
	slices.SortStableFunc(all, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(b.Path[0], a.Path[0]), slices.Compare(a.Path, b.Path))
	})
	return slices.CompactFunc(all, func(a, b Problem) bool { return slices.Equal(a.Path, b.Path) })
}
