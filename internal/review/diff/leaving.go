package diff

import (
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// This file tells what becomes of an object that leaves the output.

const (
	keptWarning        = "Leaves the output but carries the keep marks, so Argo CD, Flux, Helm and kpt leave it in place. Delete it by hand to remove it."
	keptClusterWarning = "Leaves the output but carries the keep marks, so it stays in the management cluster, and its agents go on running. " +
		"Delete it by hand to remove it. If it is to stay, list it as an external input, or it may name an override that is pruned."
	keptAgentWarning     = "Leaves the output, but goes on running for as long as its cluster exists."
	partlyKeptWarning    = "Has some of the keep marks, so the tools that they are for leave it in place, and the others prune it."
	prunedClusterWarning = "Has no keep marks unless Argo CD's plugin rendered it, so a tool that prunes deletes it. " +
		"Deleting a Cluster API Cluster destroys its machines."
	lostNamespaceWarning = "Carries the keep marks, but its Namespace does not, and is pruned with all that is in it."
)

// leave judges the object by itself. An agent's fate is its cluster's, which followOwners settles.
func (o *outcome) leave(n *node.Node) {
	o.consequence = Prune
	switch kept := keep.IsKept(n); {
	case o.before.IsAgent || o.before.predicted:
	case kept && fleet.IsCluster(o.before.ID):
		o.stay(keptClusterWarning)
	case kept && node.Get(n, "metadata", "annotations", keep.ProtectedAnnotation) != nil:
		o.stay("")
	case kept:
		o.stay(keptWarning)
	case keep.IsKeptByAny(n):
		o.warning = partlyKeptWarning
	case fleet.IsCluster(o.before.ID):
		o.warning = prunedClusterWarning
	}
}

func (o *outcome) stay(warning string) { o.consequence, o.changes, o.warning = Keep, nil, warning }

// followOwners prunes what is in a pruned Namespace, and keeps the agents whose cluster stays: an operator removes an agent only with its cluster.
func (c *comparison) followOwners(outcomes []*outcome) {
	kept, prunedNamespaces := map[object.ID]bool{}, map[string]bool{}
	for _, o := range outcomes {
		if o.consequence == Prune && o.before.Is("", "Namespace") && o.before.target == "" && o.warning == "" {
			prunedNamespaces[o.before.Name] = true
		}
	}
	for _, o := range outcomes {
		if o.consequence == Keep && o.before.target == "" && prunedNamespaces[o.before.Namespace] {
			o.consequence, o.warning = Prune, lostNamespaceWarning
		} else if o.consequence == Keep {
			kept[o.before.ID] = true
		}
	}
	for _, o := range outcomes {
		if o.consequence != Prune || !o.before.predicted && !o.before.IsAgent {
			continue
		}
		was, is := c.oldClusters()[o.before.cluster], c.newClusters()[o.before.cluster]
		switch {
		case kept[o.before.cluster]:
			o.stay("")
		case is == nil && was != nil && !was.IsApplied(): // No tool got the cluster from precast, so none prunes it.
			o.stay(keptAgentWarning)
		case !o.before.predicted && (is != nil && is.IsApplied() || was == nil || c.lacksInputs):
			o.stay(keptAgentWarning)
		}
	}
}
