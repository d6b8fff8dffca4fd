package object

import (
	"strings"
	"unicode"

	"precast.dev/precast/internal/model/node"
)

// Object is one Kubernetes object. It is never changed: edits return another.
type Object struct {
	ID
	APIVersion string
	// Node is the content, with aliases and merge keys expanded.
	Node *node.Node
	// Written is the tree as the user wrote it, if that has anchors and Node is unedited.
	Written *node.Node
	// File is where the object was read, if that is known.
	File string
	// Lines says whether the line numbers in Node are those of File.
	// A host passes objects on in a stream of its own making.
	Lines bool
	// External says that the object exists in the cluster and belongs to another tool. The pipeline
	// sets it, from ExternalAnnotation and from the setting inputs.external.
	External bool
}

// New returns the object that a tree describes.
func New(n *node.Node) *Object {
	apiVersion := node.Text(n, "apiVersion")
	return &Object{
		ID: ID{
			Group:     Group(apiVersion),
			Kind:      node.Text(n, "kind"),
			Namespace: node.Text(n, "metadata", "namespace"),
			Name:      node.Text(n, "metadata", "name"),
		},
		APIVersion: apiVersion,
		Node:       n,
	}
}

// WithNode returns the same object with other content.
func (o *Object) WithNode(n *node.Node) *Object {
	if n == o.Node {
		return o
	}
	edited := *o
	edited.Node, edited.Written = n, nil
	return &edited
}

// Annotation returns the value of an annotation, or "".
func (o *Object) Annotation(key string) string {
	return node.Text(o.Node, "metadata", "annotations", key)
}

// Label returns the value of a label, or "".
func (o *Object) Label(key string) string { return node.Text(o.Node, "metadata", "labels", key) }

// HasSource reports whether the object has SourceAnnotation as precast writes it: KIND/[NS/]NAME.
func (o *Object) HasSource() bool {
	kind, _, found := strings.Cut(o.Annotation(SourceAnnotation), "/")
	return found && kind != "" && unicode.IsUpper(rune(kind[0]))
}

// IsLocalConfig reports whether the object is marked as not to be applied.
// As under kustomize, any value but "false" marks it.
func (o *Object) IsLocalConfig() bool {
	mark := node.Get(o.Node, "metadata", "annotations", LocalConfigAnnotation)
	return mark != nil && node.Text(mark) != "false"
}

// IsApplied reports whether the input is applied from precast's output, and so takes precast's edits with it.
func (o *Object) IsApplied() bool { return !o.External && !o.IsLocalConfig() }

// IsInCluster reports whether the input reaches the cluster, from precast's output or from another tool.
func (o *Object) IsInCluster() bool { return o.External || !o.IsLocalConfig() }

// IsManifest reports whether the input is for an API server: it reaches a cluster, and is no tool's own file.
func (o *Object) IsManifest() bool {
	return o.IsInCluster() && !o.IsHostFile() && o.Group+"/" != KeyPrefix
}

// IsHostFile reports whether an item is a host's own file, or no Kubernetes object at all.
func (o *Object) IsHostFile() bool {
	return o.Kind == "" || o.Group == "kustomize.config.k8s.io" || o.Is("kpt.dev", "Kptfile") || o.Is("kpt.dev", "ResourceGroup")
}

// IsLive reports whether the object was exported from a cluster.
func (o *Object) IsLive() bool { return node.Text(o.Node, "metadata", "uid") != "" }

// Labels lets a label selector read a mapping of labels or annotations in place.
type Labels struct{ Node *node.Node }

// Has reports whether the key is present.
func (l Labels) Has(key string) bool { return node.Get(l.Node, key) != nil }

// Get returns the value of the key, or "".
func (l Labels) Get(key string) string { return node.Text(l.Node, key) }

// Lookup returns the value of the key, and whether it is present.
func (l Labels) Lookup(key string) (string, bool) {
	value := node.Get(l.Node, key)
	return node.Text(value), value != nil
}
