package sveltos

import (
	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/schemas"
)

// unpatched returns the object that targets are matched against.
func (a *instance) unpatched(p *part) *node.Node {
	if p.companion != nil {
		return p.companion
	}
	return a.withProviderLabel(a.upstream(a.name))
}

// upstreamOf returns an object as Sveltos builds it, given the Deployment's name.
func (a *instance) upstreamOf(p *part, name string) *node.Node {
	if p.companion != nil {
		return p.companion
	}
	return a.upstream(name)
}

// upstream returns the Deployment as Sveltos builds it, given its name.
func (a *instance) upstream(name string) *node.Node {
	if a.managed {
		return a.fill(a.managedTemplate, name)
	}
	return a.fill(a.centralizedTemplate, name)
}

func (a *instance) withProviderLabel(deployment *node.Node) *node.Node {
	if a.cluster.provider == "" {
		return deployment
	}
	return node.With(deployment, node.String(a.cluster.provider), providerLabelPath...)
}

var (
	providerLabelPath = node.Path{"metadata", "labels", agent.LabelProvider}
	argsPattern       = containerPath.Child("args", node.Each)

	clusterNameKey      = node.String(agent.LabelClusterName)
	clusterNamespaceKey = node.String(agent.LabelClusterNamespace)
	clusterTypeKey      = node.String(agent.LabelClusterType)
	controlPlaneKey     = node.String(agent.LabelControlPlane)
	featureKey          = node.String(agent.LabelFeature)
)

// fill puts the cluster into a template.
func (a *instance) fill(template *node.Node, name string) *node.Node {
	deployment := node.Rewrite(template, a.completeArg, argsPattern...)
	if a.managed {
		return deployment
	}
	nameNode := node.String(name)
	labels := node.Map(
		clusterNameKey, node.String(a.cluster.Name),
		clusterNamespaceKey, node.String(a.cluster.Namespace),
		clusterTypeKey, node.String(agent.ClusterType(a.cluster.ID)),
		controlPlaneKey, nameNode,
		featureKey, node.String(a.feature),
	)
	deployment = node.With(deployment, nameNode, "metadata", "name")
	deployment = node.With(deployment, labels, "metadata", "labels")
	deployment = node.With(deployment, node.Map(controlPlaneKey, nameNode), "spec", "selector", "matchLabels")
	return node.With(deployment, labels, podLabelsPath...)
}

func (a *instance) completeArg(arg *node.Node) *node.Node {
	switch arg.Value {
	case namespaceArg:
		return node.String(namespaceArg + a.cluster.Namespace)
	case nameArg:
		return node.String(nameArg + a.cluster.Name)
	case kubeconfigArg:
		return node.String(kubeconfigArg + a.cluster.Name + "-sveltos-kubeconfig")
	case typeArg:
		if a.cluster.Kind == schemas.KindCluster {
			return node.String(typeArg + "Capi")
		}
		return node.String(typeArg + "Sveltos")
	}
	return arg
}
