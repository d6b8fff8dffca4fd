package input

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// isToolConfig recognises the files of kustomize, kpt and Skaffold. Flux's Kustomization is an object.
func isToolConfig(n *node.Node) bool {
	apiVersion := node.Text(n, "apiVersion")
	fromKustomize := object.Group(apiVersion) == "kustomize.config.k8s.io"
	switch node.Text(n, "kind") {
	case "Kustomization", "Component":
		return fromKustomize || apiVersion == "" && node.Get(n, "spec") == nil
	case "Kptfile":
		return object.Group(apiVersion) == "kpt.dev"
	case "Config":
		return object.Group(apiVersion) == "skaffold"
	case "":
		return fromKustomize
	}
	return false
}

// isOtherToolsFile reports whether a document with apiVersion and kind is some tool's
// settings, and not a manifest that has lost its metadata. In doubt it returns false.
func isOtherToolsFile(o *object.Object, inputs []schema.GroupKind) bool {
	if hasKeyLike(o.Node, "metadata") || len(checkType(o)) > 0 {
		return false
	}
	if isKubernetesToolsFile(o) {
		return true
	}
	hasObjectField := slices.ContainsFunc([]string{"name", "namespace", "spec", "data", "status", "items"},
		func(key string) bool { return node.Get(o.Node, key) != nil })
	endsAfterType := len(o.Node.Content) <= 4
	return !hasObjectField && !endsAfterType && !isKubernetesGroup(o.Group) && !resemblesInput(o, inputs)
}

// isKubernetesToolsFile recognises a kubeconfig, and the settings of kind, kubeadm and the control plane.
func isKubernetesToolsFile(o *object.Object) bool {
	return o.Is("", "Config") || o.Is("audit.k8s.io", "Policy") ||
		o.Group == "kind.x-k8s.io" || o.Group == "kubeadm.k8s.io" || strings.HasSuffix(o.Group, ".config.k8s.io")
}

func isKubernetesGroup(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, "k8s.io")
}

func resemblesInput(o *object.Object, inputs []schema.GroupKind) bool {
	return slices.ContainsFunc(inputs, func(k schema.GroupKind) bool {
		return text.Distance(o.Group, k.Group) <= 2 || text.Distance(o.Kind, k.Kind) <= 2
	})
}
