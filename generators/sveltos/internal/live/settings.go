package live

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// pins returns a pin for every agent or for none: once there is one pin, a cluster without is an error.
func (s *install) pins() []schemas.AgentPin {
	if !slices.ContainsFunc(s.agents, func(a agent) bool { return a.Name != a.identity.Name() }) {
		return nil
	}
	pins := make([]schemas.AgentPin, len(s.agents))
	for i, a := range s.agents {
		pins[i] = schemas.AgentPin{Cluster: a.cluster(), Feature: a.identity.Feature, Name: a.Name}
	}
	return pins
}

// settings returns all but which clusters have drift detection, and the images, which can only be chosen after a render.
func (s *install) settings() schemas.SveltosSettings {
	settings := schemas.SveltosSettings{Version: s.version, Registry: s.registry()}
	if s.namespace != sveltos.DefaultNamespace {
		settings.Namespace = s.namespace
	}
	if len(s.agents) == 0 && !s.centralizes() {
		settings.Placement = schemas.PlacementManaged
	}
	settings.Agent.NATS = s.nats()
	settings.Agent.PatchConfigMap = s.patchConfigMap(classifier, "sveltos-agent-config")
	settings.Applier.PatchConfigMap = s.patchConfigMap(classifier, "sveltos-applier-config")
	settings.DriftDetection.PatchConfigMap = s.patchConfigMap(addonController, "drift-detection-config")
	if len(s.pins()) > 0 {
		settings.NewClusters = s.clustersWithoutAgent()
	}
	return settings
}

func (s *install) registry() string {
	if c := cmp.Or(s.controller(classifier), s.controller(addonController)); c != nil {
		return workload.FlagValue(c, "registry")
	}
	registries := adopt.Tally{}
	for _, a := range s.agents {
		image := agentImage(a.Node)
		registry := image[:max(0, strings.LastIndex(image, "/projectsveltos/"))]
		if registry == "docker.io" {
			registry = ""
		}
		registries.Add(registry, a.Name)
	}
	return registries.MostCommon()
}

// nats goes by the agents, since some releases of the classifier ignore their own flag.
func (s *install) nats() bool {
	const flag = "enable-nats-watcher"
	votes := adopt.Tally{}
	for _, a := range s.agents {
		if a.identity.Feature == sveltos.FeatureAgent {
			votes.Add(strconv.FormatBool(workload.FlagIsOn(agentContainer(a.Node), flag)), a.Name)
		}
	}
	if len(votes) == 0 {
		return workload.FlagIsOn(s.controller(classifier), flag)
	}
	return votes.MostCommon() == "true"
}

// centralizes reports whether the controllers' flags put the agents in the management cluster.
func (s *install) centralizes() bool {
	c := cmp.Or(s.controller(classifier), s.controller(addonController))
	return workload.FlagIsOn(c, "agent-in-mgmt-cluster") && workload.FlagValue(c, "report-mode") != "1"
}

// patchConfigMap reads the controller's flag. Without the controller it does as Sveltos' chart,
// which passes the ConfigMap that is named like the flag if that has data.
func (s *install) patchConfigMap(role, flag string) string {
	if c := s.controller(role); c != nil {
		return workload.FlagValue(c, flag)
	}
	if o := s.configMaps[object.ID{Kind: "ConfigMap", Namespace: s.namespace, Name: flag}]; o != nil {
		if data := node.Get(o.Node, "data"); node.IsMap(data) && len(data.Content) > 0 {
			return flag
		}
	}
	return ""
}

func (s *install) clustersWith(feature string) map[object.ID]bool {
	clusters := map[object.ID]bool{}
	for _, a := range s.agents {
		if a.identity.Feature == feature {
			clusters[a.identity.Cluster] = true
		}
	}
	return clusters
}

// pushClusters are those whose agents run in the management cluster, stand-ins included.
func (s *install) pushClusters() []*object.Object {
	return slices.DeleteFunc(slices.Concat(s.clusters, s.standIns()), func(o *object.Object) bool {
		return node.Text(o.Node, "spec", "pullMode") == "true"
	})
}

// clustersWithoutAgent returns the clusters for which precast's sveltos-agent would be the first.
func (s *install) clustersWithoutAgent() (names []string) {
	served := s.clustersWith(sveltos.FeatureAgent)
	for _, c := range s.pushClusters() {
		if !served[c.ID] {
			names = append(names, c.String())
		}
	}
	slices.Sort(names)
	return names
}

// followLiveDrift enables drift detection for the clusters that have a drift agent.
func (s *install) followLiveDrift(settings *schemas.DriftDetectionSettings, findings *finding.List) {
	if drifting := s.clustersWith(sveltos.FeatureDrift); len(drifting) > 0 {
		settings.Enabled, settings.ClusterSelector = true, s.driftSelector(drifting, findings)
	}
}

func (s *install) driftSelector(drifting map[object.ID]bool, findings *finding.List) string {
	clusters := s.pushClusters()
	var without []string
	for _, c := range clusters {
		if !drifting[c.ID] {
			without = append(without, c.String())
		}
	}
	if len(without) == 0 {
		return ""
	}
	partial := finding.New(sveltos.PartialDriftDetection, finding.Place{}, "drift detection runs for %d of %s, and not for %s",
		len(clusters)-len(without), finding.Plural(len(clusters), "cluster"), finding.Enumerate(without))
	selector := separatingLabel(clusters, drifting)
	if selector != "" {
		partial = partial.WithFix("check that clusterSelector: %s, which picks exactly those that have it today, is the rule that you mean", selector)
	}
	findings.Add(partial)
	return selector
}

// separatingLabel returns the first KEY=VALUE that all chosen clusters have and no other has, or "".
func separatingLabel(clusters []*object.Object, chosen map[object.ID]bool) string {
	among, outside := map[string]int{}, map[string]bool{}
	for _, c := range clusters {
		for key, value := range node.Fields(node.Get(c.Node, "metadata", "labels")) {
			if label := key + "=" + value.Value; chosen[c.ID] {
				among[label]++
			} else {
				outside[label] = true
			}
		}
	}
	for _, label := range slices.Sorted(maps.Keys(among)) {
		if among[label] == len(chosen) && !outside[label] {
			return label
		}
	}
	return ""
}
