package rollouts

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

var namespacedKinds = []string{"Rollout", "Experiment", "AnalysisRun", "AnalysisTemplate"}

// Kinds returns those that a controller lists before it starts work. Until all are served it does nothing, and still passes its probe.
func Kinds(namespaceScoped bool) []string {
	if namespaceScoped {
		return namespacedKinds
	}
	return append(slices.Clip(namespacedKinds), "ClusterAnalysisTemplate")
}

// CRD returns the ID of the definition of one of the Kinds.
func CRD(kind string) object.ID {
	return object.ID{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: strings.ToLower(kind) + "s." + schemas.RolloutsGroup}
}

// IsCRD reports whether an object defines one of the Kinds.
func IsCRD(id object.ID) bool {
	return id.Kind == "CustomResourceDefinition" && slices.ContainsFunc(Kinds(false), func(kind string) bool { return id == CRD(kind) })
}

// CRDCommand returns the command that prints the CRDs of a release.
func CRDCommand(version string) string {
	return "kubectl kustomize 'https://github.com/argoproj/argo-rollouts/manifests/crds?ref=" + version + "'"
}
