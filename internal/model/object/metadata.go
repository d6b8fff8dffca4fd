package object

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// KeyPrefix starts each of precast's own labels and annotations.
const KeyPrefix = "precast.dev/"

// The annotations that precast writes or obeys.
const (
	// SourceAnnotation marks a generated object with the input that it came from.
	SourceAnnotation = "precast.dev/source"
	// OriginalAnnotation records what precast replaced in an input.
	OriginalAnnotation = "precast.dev/original"
	// KeepAnnotation, as "true", is the user's word that the shim must never delete an object.
	KeepAnnotation = "precast.dev/keep"
	// LeaveAnnotation lists the fields that the shim leaves to another field manager, once that has set them.
	LeaveAnnotation = "precast.dev/leave-fields"
	// ExternalAnnotation, as "true", marks an input that exists in the cluster and belongs to another tool.
	ExternalAnnotation = "precast.dev/external"
	// LocalConfigAnnotation marks an input that is read but not applied.
	LocalConfigAnnotation = "config.kubernetes.io/local-config"

	// FormatAnnotation names the tool in whose format a document was written, and whose defaults it therefore has.
	FormatAnnotation = KeyPrefix + "format"
	// NeedsHashAnnotation, as "enabled", says that kustomize will add a hash to the object's name.
	NeedsHashAnnotation = "internal.config.kubernetes.io/needsHashSuffix"

	PathAnnotation        = "internal.config.kubernetes.io/path"
	IndexAnnotation       = "internal.config.kubernetes.io/index"
	LegacyPathAnnotation  = "config.kubernetes.io/path"
	LegacyIndexAnnotation = "config.kubernetes.io/index"
)

// IsHostAnnotation reports whether kustomize or kpt set the key for their own bookkeeping.
func IsHostAnnotation(key string) bool {
	switch key {
	case LegacyPathAnnotation, LegacyIndexAnnotation, "config.k8s.io/id", "kustomize.config.k8s.io/id":
		return true
	}
	return strings.HasPrefix(key, "internal.config.kubernetes.io/") || strings.HasPrefix(key, "internal.config.k8s.io/")
}

// WithAnnotation returns the object n with an annotation set.
func WithAnnotation(n *node.Node, key, value string) *node.Node {
	if old := node.Get(n, "metadata", "annotations", key); node.IsString(old) && old.Value == value {
		return n
	}
	return node.With(n, node.String(value), "metadata", "annotations", key)
}

// WithoutAnnotations returns the object n without the annotations that unwanted picks,
// and without the mapping if they were its last.
func WithoutAnnotations(n *node.Node, unwanted func(key string) bool) *node.Node {
	result := n
	for key := range node.Fields(node.Get(n, "metadata", "annotations")) {
		if unwanted(key) {
			result = node.Without(result, "metadata", "annotations", key)
		}
	}
	if result != n && len(node.Get(result, "metadata", "annotations").Content) == 0 {
		return node.Without(result, "metadata", "annotations")
	}
	return result
}

var serverSetMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink",
}

var toolAnnotations = []string{"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"}

// Desired returns the object n without what a server, kubectl or a host added to it.
func Desired(n *node.Node) *node.Node {
	n = node.Without(n, "status")
	for _, field := range serverSetMetadata {
		n = node.Without(n, "metadata", field)
	}
	return WithoutAnnotations(n, func(key string) bool {
		return IsHostAnnotation(key) || slices.Contains(toolAnnotations, key)
	})
}

// TreeOf returns the tree of a typed Kubernetes object as a person would write it:
// apiVersion first, and without the empty fields that Go's types cannot leave out.
func TreeOf(typed any) *node.Node {
	n := node.Without(node.From(typed), "status")
	head := []*node.Node{node.String("apiVersion"), node.Get(n, "apiVersion")}
	return node.Map(slices.Concat(head, node.Without(n, "apiVersion").Content)...)
}
