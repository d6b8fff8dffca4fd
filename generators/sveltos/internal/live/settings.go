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

// settings returns all but the images, which can only be chosen after a render.
func (s *install) settings(findings *finding.List) schemas.SveltosSettings {
	settings := schemas.SveltosSettings{Version: s.version, Registry: s.registry()}
	if s.namespace != sveltos.DefaultNamespace {
		settings.Namespace = s.namespace
	}
	if len(s.agents) == 0 && !workload.FlagIsOn(s.controllers[0].container, "agent-in-mgmt-cluster") {
		settings.Placement = schemas.PlacementManaged
	}
	settings.Agent.NATS = s.nats()
	settings.Agent.PatchConfigMap = s.patchConfigMap(classifier, "sveltos-agent-config")
	settings.Applier.PatchConfigMap = s.patchConfigMap(classifier, "sveltos-applier-config")
	settings.DriftDetection.PatchConfigMap = s.patchConfigMap(addonController, "drift-detection-config")
	if drifting := s.clustersWith(sveltos.FeatureDrift); len(drifting) > 0 {
		settings.DriftDetection.Enabled = true
		settings.DriftDetection.ClusterSelector = s.driftSelector(drifting, findings)
	}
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

func (s *install) nats() bool {
	const flag = "enable-nats-watcher"
	if c := s.controller(classifier); c != nil {
		return workload.FlagIsOn(c, flag)
	}
	votes := adopt.Tally{}
	for _, a := range s.agents {
		if a.identity.Feature == sveltos.FeatureAgent {
			votes.Add(strconv.FormatBool(workload.FlagIsOn(agentContainer(a.Node), flag)), a.Name)
		}
	}
	return votes.MostCommon() == "true"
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

// imageSetting returns the image that, as a setting, makes more agents of a feature match their live image than match now, or "".
func (s *install) imageSetting(feature string, rendered adopt.Trial) string {
	differing, matching := adopt.Tally{}, adopt.Tally{}
	displaced := map[string]string{}
	for _, a := range s.agents {
		o := rendered.Objects[a.ID]
		if o == nil || a.identity.Feature != feature || cmp.Or(a.version(), s.version) != s.version {
			continue
		}
		if live, ours := agentImage(a.Node), agentImage(o.Build()); live == ours {
			matching.Add(live, a.Name)
		} else {
			differing.Add(live, a.Name)
			displaced[live] = ours
		}
	}
	if image := differing.MostCommon(); len(differing[image]) > len(matching[displaced[image]]) {
		return image
	}
	return ""
}

// strayImages leaves out the agents of another release, which are reported as such.
func (s *install) strayImages(rendered adopt.Trial) finding.List {
	strays := adopt.Tally{}
	for _, a := range s.agents {
		if o := rendered.Objects[a.ID]; o != nil && a.version() == s.version && agentImage(a.Node) != agentImage(o.Build()) {
			strays.Add(agentImage(a.Node), a.cluster())
		}
	}
	if len(strays) == 0 {
		return nil
	}
	return finding.List{finding.New(sveltos.MixedAgentImages, finding.Place{}, "one setting cannot also keep %s", strays)}
}
