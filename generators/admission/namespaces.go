package admission

import (
	"bytes"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// namespaces finds the Namespace that namespaceObject stands for offline. Each is built on first use.
type namespaces map[namespaceKey]func() *node.Node

type namespaceKey struct{ cluster, name string }

// shareNamespaces gives the policies the Namespaces, and prefers an input to a generated one. The inputs say nothing of a managed cluster's.
func shareNamespaces(policies []*policy, in *generate.Inputs, generated []*generate.Object) {
	all := namespaces{}
	add := func(cluster, name string, build func() *node.Node) {
		all[namespaceKey{cluster, name}] = sync.OnceValue(func() *node.Node { return asStored(name, build()) })
	}
	for _, o := range generated {
		if o.Is("", "Namespace") {
			add(o.Target, o.Name, o.Build)
		}
	}
	for _, o := range in.OfKind("", "Namespace") {
		add("", o.Name, func() *node.Node { return object.Desired(o.Node) })
	}
	for _, p := range policies {
		p.namespaces = all
	}
}

// namespaceObject stands in a new, bare Namespace for one that is neither an input nor generated.
func (p *policy) namespaceObject(_ context.Context, r *chain.Request) (*node.Node, error) {
	if build := p.namespaces[namespaceKey{r.Cluster, r.Namespace}]; build != nil {
		return build(), nil
	}
	return asStored(r.Namespace, node.Map()), nil
}

// asStored adds what an API server gives every Namespace.
func asStored(name string, n *node.Node) *node.Node {
	n = node.With(n, node.String(name), "metadata", "name")
	n = node.With(n, node.String(name), "metadata", "labels", corev1.LabelMetadataName)
	n = node.With(n, node.String(string(corev1.NamespaceActive)), "status", "phase")
	if len(node.Items(node.Get(n, "spec", "finalizers"))) == 0 {
		n = node.With(n, node.List(node.String(string(corev1.FinalizerKubernetes))), "spec", "finalizers")
	}
	return node.FromValidJSON(node.JSON(chain.NamespaceObject(n))) // An expression reads scalars as JSON spells them.
}

// mayReadNamespaces looks at the policies' text, since it is asked before any is compiled.
func mayReadNamespaces(in *generate.Inputs) bool {
	return slices.ContainsFunc(in.OfKind(schemas.Group, schemas.KindAdmissionPolicy), func(o *object.Object) bool {
		return bytes.Contains(node.JSON(o.Node), []byte("namespaceObject"))
	})
}
