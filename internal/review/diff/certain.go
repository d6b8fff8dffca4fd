package diff

import (
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// The names that Sveltos' chart gives to the ConfigMaps of global patches.
const (
	chartAgentPatches   = "sveltos-agent-config"
	chartDriftPatches   = "drift-detection-config"
	chartApplierPatches = "sveltos-applier-config"
)

// chartInstall returns the settings to predict with where no side has any.
func chartInstall(namespace string) *node.Node {
	return node.From(schemas.SveltosSettings{
		Namespace:      namespace,
		Agent:          schemas.AgentSettings{WorkloadSettings: schemas.WorkloadSettings{PatchConfigMap: chartAgentPatches}},
		DriftDetection: schemas.DriftDetectionSettings{Enabled: true, WorkloadSettings: schemas.WorkloadSettings{PatchConfigMap: chartDriftPatches}},
		Applier:        schemas.WorkloadSettings{PatchConfigMap: chartApplierPatches},
	})
}

func sveltosNamespace(sides ...*side) string {
	for _, s := range sides {
		if i := slices.IndexFunc(s.items, (*item).isOverride); i >= 0 {
			return s.items[i].Namespace
		}
	}
	return sveltos.DefaultNamespace
}

// keepCertainAgents drops what two rendered sides cannot tell. An agent without an override gets the
// global patches, and any ConfigMap in Sveltos' namespace may be the one that holds those.
func (r *Report) keepCertainAgents(before, after *side) {
	r.note("The agents are predicted from the overrides. Rendered output shows neither Sveltos' version, registry and placement, " +
		"nor drift agents without an override. Compare the inputs to see those.")
	namespace := sveltosNamespace(before, after)
	oldSuspects, newSuspects := before.possibleGlobals(namespace), after.possibleGlobals(namespace)
	suspectChanged := !maps.EqualFunc(oldSuspects, newSuspects, node.Equal)
	oldClusters, newClusters := before.clusters(), after.clusters()
	r.AgentsUnknown = suspectChanged
	dropAgents(before, after, func(it *item) bool {
		oldCluster, newCluster := oldClusters[it.cluster], newClusters[it.cluster]
		had, has := it.isOverriddenBy(oldCluster), it.isOverriddenBy(newCluster)
		switch {
		case !had && !has && it.isDrift():
			return true
		case had && has || oldCluster == nil || newCluster == nil:
			return false
		}
		uncertain := suspectChanged || had != has && len(oldSuspects) > 0
		r.AgentsUnknown = r.AgentsUnknown || uncertain
		return uncertain
	})
	if r.AgentsUnknown {
		r.note("The effect on agents without an override cannot be shown, since rendered output does not say which ConfigMap holds the global patches.")
	}
}

// possibleGlobals returns the data of the ConfigMaps that the prediction cannot place.
func (s *side) possibleGlobals(namespace string) map[string]*node.Node {
	data := map[string]*node.Node{}
	for _, o := range s.plain {
		if o.Is("", "ConfigMap") && o.Namespace == namespace && o.Name != chartAgentPatches && o.Name != chartApplierPatches {
			data[o.Name] = node.Get(o.Node, "data")
		}
	}
	return data
}

func (s *side) clusters() map[object.ID]*object.Object {
	clusters := map[object.ID]*object.Object{}
	for _, o := range s.plain {
		if isCluster(o) {
			clusters[o.ID] = o
		}
	}
	return clusters
}

func (it *item) isOverriddenBy(cluster *object.Object) bool {
	key := sveltos.AgentOverrideAnnotation
	if it.isDrift() {
		key = sveltos.DriftOverrideAnnotation
	} else if strings.HasPrefix(it.Name, "sveltos-applier") {
		key = sveltos.ApplierOverrideAnnotation
	}
	return cluster != nil && cluster.Annotation(key) != ""
}
