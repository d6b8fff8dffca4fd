package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// unpatched returns the object that targets are matched against.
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

// These nodes are a stencil's placeholders, as are the arguments that end in "=". They are compared by address.
var nameSlot, labelsSlot, podLabelsSlot = node.Null(), node.Null(), node.Null()

func (k *kind) stencil(v variant) *node.Stencil {
	n := node.With(k.template(v), labelsSlot, "metadata", "labels")
	if !v.managed {
		n = node.With(n, nameSlot, "metadata", "name")
		n = node.With(n, nameSlot, "spec", "selector", "matchLabels", sveltos.LabelControlPlane)
		n = node.With(n, podLabelsSlot, podLabelsPath...)
	}
	return node.NewStencil(n, func(n *node.Node) bool {
		return n == nameSlot || n == labelsSlot || n == podLabelsSlot ||
			slices.Contains([]string{namespaceArg, nameArg, typeArg, kubeconfigArg}, n.Value)
	})
}

// fill returns the Deployment for the agent's cluster, with the provider label unless that is "".
func (a *instance) fill(name, provider string) *node.Node {
	stencil, nameNode := a.centralizedStencil, node.String(name)
	if a.managed {
		stencil = a.managedStencil
	}
	podLabels := a.podLabels(nameNode)
	return stencil.Fill(func(slot *node.Node) *node.Node {
		switch {
		case slot == nameSlot:
			return nameNode
		case slot == labelsSlot && provider != "":
			return node.With(podLabels, node.String(provider), sveltos.LabelProvider)
		case slot == labelsSlot || slot == podLabelsSlot:
			return podLabels
		}
		return node.String(slot.Value + a.argument(slot.Value))
	})
}

var (
	providerLabelPath = node.Path{"metadata", "labels", sveltos.LabelProvider}

	clusterNameKey      = node.String(sveltos.LabelClusterName)
	clusterNamespaceKey = node.String(sveltos.LabelClusterNamespace)
	clusterTypeKey      = node.String(sveltos.LabelClusterType)
	controlPlaneKey     = node.String(sveltos.LabelControlPlane)
	featureKey          = node.String(sveltos.LabelFeature)
)

func (a *instance) podLabels(name *node.Node) *node.Node {
	if a.managed {
		return node.StringMap(a.managedLabels)
	}
	return node.Map(
		clusterNameKey, node.String(a.cluster.Name),
		clusterNamespaceKey, node.String(a.cluster.Namespace),
		clusterTypeKey, node.String(fleet.ClusterType(a.cluster.ID)),
		controlPlaneKey, name,
		featureKey, node.String(a.feature),
	)
}

func (a *instance) argument(flag string) string {
	switch {
	case flag == namespaceArg:
		return a.cluster.Namespace
	case flag == nameArg:
		return a.cluster.Name
	case flag == kubeconfigArg:
		return a.cluster.Name + "-sveltos-kubeconfig"
	case a.cluster.Kind == schemas.KindCluster:
		return "Capi"
	}
	return "Sveltos"
}
