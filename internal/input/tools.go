package input

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/suggest"
	"precast.dev/precast/schemas"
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
// settings, and not a manifest that has lost its metadata. In doubt it says no.
func isOtherToolsFile(o *object.Object) bool {
	if hasKeyLike(o.Node, "metadata") || len(checkType(o)) > 0 {
		return false
	}
	if isKubernetesToolsFile(o) {
		return true
	}
	hasObjectField := slices.ContainsFunc([]string{"name", "namespace", "spec", "data", "status", "items"},
		func(key string) bool { return node.Get(o.Node, key) != nil })
	endsAfterType := len(o.Node.Content) <= 4
	return !hasObjectField && !endsAfterType && !isKubernetesGroup(o.Group) && !resemblesInput(o)
}

// isKubernetesToolsFile recognises a kubeconfig, and the settings of kind, kubeadm and the control plane.
func isKubernetesToolsFile(o *object.Object) bool {
	return o.Is("", "Config") || o.Is("audit.k8s.io", "Policy") ||
		o.Group == "kind.x-k8s.io" || o.Group == "kubeadm.k8s.io" || strings.HasSuffix(o.Group, ".config.k8s.io")
}

func isKubernetesGroup(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, "k8s.io")
}

func resemblesInput(o *object.Object) bool {
	groups := []string{schemas.Group, schemas.SveltosGroup, schemas.ClusterAPIGroup, schemas.RolloutsGroup}
	kinds := []string{
		schemas.KindSveltosCluster, schemas.KindCluster, schemas.KindRolloutManager,
		schemas.KindRenderConfig, schemas.KindAdoption, schemas.KindRegistryPackagesProxy,
	}
	return isNear(o.Group, groups) || isNear(o.Kind, kinds)
}

func isNear(word string, candidates []string) bool {
	return slices.ContainsFunc(candidates, func(candidate string) bool { return suggest.Distance(word, candidate) <= 2 })
}
