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

// The slots of a draft.
var (
	nameSlot, clusterNameSlot, clusterNamespaceSlot = node.NewSlot("name"), node.NewSlot("cluster"), node.NewSlot("namespace")
	// slots go on with one for each of sveltos.ClusterArgs.
	slots = func() []*node.Node {
		all := []*node.Node{nameSlot, clusterNameSlot, clusterNamespaceSlot}
		for _, flag := range sveltos.ClusterArgs {
			all = append(all, node.NewSlot(flag))
		}
		return all
	}()
	argumentSlots = slots[len(slots)-len(sveltos.ClusterArgs):]
)

// values returns what the agent has for each slot, with room for one more.
func (a *instance) values(name string) []string {
	values := append(make([]string, 0, len(slots)+1), name, a.cluster.Name, a.cluster.Namespace)
	for _, flag := range sveltos.ClusterArgs {
		values = append(values, flag+a.argument(flag))
	}
	return values
}

// fill returns the Deployment for the agent's cluster, with the provider label unless that is "".
func (a *instance) fill(name, provider string) *node.Node {
	return a.firstDraft(provider).Fill(a.values(name))
}

// draftKey holds the labels that targets often select by, and that take few values.
type draftKey struct{ clusterType, provider string }

func (a *instance) firstDraft(provider string) *draft {
	key := draftKey{fleet.ClusterType(a.cluster.ID), provider}
	return a.drafts.Get(key, func() *draft { return newDraft(a.withSlots(key)) })
}

func (a *instance) withSlots(key draftKey) *node.Node {
	n := node.Rewrite(a.configured, func(arg *node.Node) *node.Node {
		if i := slices.Index(sveltos.ClusterArgs, arg.Value); i >= 0 {
			return argumentSlots[i]
		}
		return arg
	}, a.containerPath.Child("args", node.Each)...)
	identity := node.Map() // An agent in a managed cluster gets no labels from Sveltos.
	if !a.managed {
		identity = node.Map(
			node.String(sveltos.LabelClusterName), clusterNameSlot,
			node.String(sveltos.LabelClusterNamespace), clusterNamespaceSlot,
			node.String(sveltos.LabelClusterType), node.String(key.clusterType),
			node.String(sveltos.LabelControlPlane), nameSlot,
			node.String(sveltos.LabelFeature), node.String(a.feature),
		)
	}
	n = node.With(n, withOtherLabels(identity, node.Get(n, "metadata", "labels")), "metadata", "labels")
	if key.provider != "" {
		n = node.With(n, node.String(key.provider), providerLabelPath...)
	}
	if !a.managed {
		n = node.With(n, nameSlot, "metadata", "name")
		n = node.With(n, nameSlot, "spec", "selector", "matchLabels", sveltos.LabelControlPlane)
		n = node.With(n, withOtherLabels(identity, node.Get(n, podLabelsPath...)), podLabelsPath...)
	}
	return inAPIOrder(n)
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

func withOtherLabels(labels, others *node.Node) *node.Node {
	for key, value := range node.Fields(others) {
		if node.Get(labels, key) == nil {
			labels = node.With(labels, value, key)
		}
	}
	return labels
}

var providerLabelPath = node.Path{"metadata", "labels", sveltos.LabelProvider}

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
		return a.cluster.watchNamespaces
	case a.cluster.Kind == schemas.KindCluster:
		return "Capi"
	}
	return "Sveltos"
}
