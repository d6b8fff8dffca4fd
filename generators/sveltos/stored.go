package sveltos

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/model/node"
)

// asStored normalises a Deployment's values to the form that the API server stores. In any other form,
// a field that Sveltos also manages causes a server-side apply conflict.
func asStored(deployment *node.Node) *node.Node {
	deployment = node.Without(deployment, "status")
	if strategy := node.Get(deployment, "spec", "strategy"); node.IsMap(strategy) && len(strategy.Content) == 0 {
		deployment = node.Without(deployment, "spec", "strategy")
	}
	return node.Rewrite(deployment, storedPod, podPath...)
}

func storedPod(pod *node.Node) *node.Node {
	pod = node.Rewrite(pod, storedContainer, "containers", node.Each)
	pod = node.Rewrite(pod, storedContainer, "initContainers", node.Each)
	pod = node.Rewrite(pod, storedVolume, "volumes", node.Each)
	pod = node.Rewrite(pod, storedQuantity, "overhead", node.Each)
	return node.Rewrite(pod, storedResources, "resources")
}

func storedContainer(container *node.Node) *node.Node {
	container = node.Rewrite(container, storedReferences, "env", node.Each, "valueFrom")
	return node.Rewrite(container, storedResources, "resources")
}

func storedResources(resources *node.Node) *node.Node {
	resources = node.Rewrite(resources, storedQuantity, "limits", node.Each)
	return node.Rewrite(resources, storedQuantity, "requests", node.Each)
}

func storedVolume(volume *node.Node) *node.Node {
	volume = node.Rewrite(volume, storedQuantity, "emptyDir", "sizeLimit")
	volume = node.Rewrite(volume, storedReferences, "downwardAPI", "items", node.Each)
	return node.Rewrite(volume, storedReferences, "projected", "sources", node.Each, "downwardAPI", "items", node.Each)
}

var coreVersion, noDivisor = node.String("v1"), node.String("0")

func storedReferences(source *node.Node) *node.Node {
	source = withDefault(source, coreVersion, "fieldRef", "apiVersion")
	source = node.Rewrite(source, storedQuantity, "resourceFieldRef", "divisor")
	return withDefault(source, noDivisor, "resourceFieldRef", "divisor")
}

func withDefault(n, value *node.Node, parent, key string) *node.Node {
	if node.IsMap(node.Get(n, parent)) && node.IsNull(node.Get(n, parent, key)) {
		return node.With(n, value, parent, key)
	}
	return n
}

// storedQuantity returns a quantity in canonical form. It leaves an invalid one unchanged, for validation to report.
func storedQuantity(n *node.Node) *node.Node {
	if !node.IsScalar(n) {
		return n
	}
	text, isText := node.Canonical(n)
	quantity, err := resource.ParseQuantity(text)
	if err != nil || isText && quantity.String() == text {
		return n
	}
	return node.String(quantity.String())
}
