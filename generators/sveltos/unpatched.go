package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// unpatched returns the object that targets are matched against. It has the patches that its template holds.
func (a *instance) unpatched(p *part) *node.Node {
	if p.companion != nil {
		return p.companion
	}
	return a.fill(a.name, a.cluster.provider)
}

// upstream returns an object as Sveltos builds it, given the Deployment's name.
func (a *instance) upstream(p *part, name string) *node.Node {
	if p.companion != nil {
		return p.companion
	}
	return a.fill(name, "")
}

// These nodes are a stencil's placeholders, as are the arguments in sveltos.ClusterArgs. They are compared by address.
var nameSlot, labelsSlot, podLabelsSlot = node.Null(), node.Null(), node.Null()

// stencil is a template's Deployment with slots for the per-cluster values.
type stencil struct {
	*node.Stencil
	// labels and podLabels are the template's own, which the slots replace. Either may be nil.
	labels, podLabels *node.Node
}

func (t *template) newStencil(n *node.Node) *stencil {
	s := &stencil{labels: node.Get(n, "metadata", "labels"), podLabels: node.Get(n, podLabelsPath...)}
	slots := slices.DeleteFunc(slices.Clone(t.arguments(n)), func(arg *node.Node) bool { return !slices.Contains(sveltos.ClusterArgs, arg.Value) })
	slots = append(slots, nameSlot, labelsSlot, podLabelsSlot)
	n = node.With(n, labelsSlot, "metadata", "labels")
	if t.placement == schemas.PlacementManagement {
		n = node.With(n, nameSlot, "metadata", "name")
		n = node.With(n, nameSlot, "spec", "selector", "matchLabels", sveltos.LabelControlPlane)
		n = node.With(n, podLabelsSlot, podLabelsPath...)
	}
	s.Stencil = node.NewStencil(inAPIOrder(n), func(n *node.Node) bool { return slices.Contains(slots, n) })
	return s
}

// inAPIOrder puts the fields that precast adds to a template where Kubernetes' own types have them.
func inAPIOrder(n *node.Node) *node.Node {
	n = withKeysFirst(n, "apiVersion", "kind", "metadata")
	n = node.With(n, withKeysFirst(node.Get(n, "metadata"), "name", "namespace", "labels"), "metadata")
	n = node.With(n, withKeysFirst(node.Get(n, "spec"), "replicas", "selector"), "spec")
	return node.Rewrite(n, func(metadata *node.Node) *node.Node { return withKeysFirst(metadata, "labels") }, "spec", "template", "metadata")
}

func withKeysFirst(n *node.Node, keys ...string) *node.Node {
	var first []*node.Node
	for _, key := range keys {
		if value := node.Get(n, key); value != nil {
			first, n = append(first, node.String(key), value), node.Without(n, key)
		}
	}
	return node.Map(append(first, n.Content...)...)
}

// fill returns the Deployment for the agent's cluster, with the provider label unless that is "".
func (a *instance) fill(name, provider string) *node.Node {
	nameNode := node.String(name)
	identity := a.identityLabels(nameNode)
	return a.stencil.Fill(func(slot *node.Node) *node.Node {
		switch {
		case slot == nameSlot:
			return nameNode
		case slot == labelsSlot && provider != "":
			return node.With(withOtherLabels(identity, a.stencil.labels), node.String(provider), sveltos.LabelProvider)
		case slot == labelsSlot:
			return withOtherLabels(identity, a.stencil.labels)
		case slot == podLabelsSlot:
			return withOtherLabels(identity, a.stencil.podLabels)
		}
		return node.String(slot.Value + a.argument(slot.Value))
	})
}

func withOtherLabels(labels, others *node.Node) *node.Node {
	for key, value := range node.Fields(others) {
		if node.Get(labels, key) == nil {
			labels = node.With(labels, value, key)
		}
	}
	return labels
}

var (
	providerLabelPath = node.Path{"metadata", "labels", sveltos.LabelProvider}

	clusterNameKey      = node.String(sveltos.LabelClusterName)
	clusterNamespaceKey = node.String(sveltos.LabelClusterNamespace)
	clusterTypeKey      = node.String(sveltos.LabelClusterType)
	controlPlaneKey     = node.String(sveltos.LabelControlPlane)
	featureKey          = node.String(sveltos.LabelFeature)
)

// identityLabels returns the labels that Sveltos adds to a template. An agent in a managed cluster gets none.
func (a *instance) identityLabels(name *node.Node) *node.Node {
	if a.managed {
		return node.Map()
	}
	return node.Map(
		clusterNameKey, node.String(a.cluster.Name),
		clusterNamespaceKey, node.String(a.cluster.Namespace),
		clusterTypeKey, node.String(fleet.ClusterType(a.cluster.ID)),
		controlPlaneKey, name,
		featureKey, node.String(a.feature),
	)
}

// argument returns the cluster's value for one of sveltos.ClusterArgs.
func (a *instance) argument(flag string) string {
	switch {
	case flag == sveltos.NamespaceArg:
		return a.cluster.Namespace
	case flag == sveltos.NameArg:
		return a.cluster.Name
	case flag == sveltos.KubeconfigArg:
		return a.cluster.Name + "-sveltos-kubeconfig"
	case flag == sveltos.WatchNamespacesArg:
		return sveltos.WatchNamespaces(a.cluster.Object)
	case a.cluster.Kind == schemas.KindCluster:
		return "Capi"
	}
	return "Sveltos"
}
