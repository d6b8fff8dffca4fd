package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
)

// The controllers that build agents, by the names of their images.
const (
	classifier      = sveltos.Classifier
	addonController = sveltos.AddonController
)

type controller struct {
	*object.Object
	role      string
	container *node.Node
}

func controllerOf(o *object.Object) *controller {
	if role, container := sveltos.ControllerRole(o); role != "" {
		return &controller{Object: o, role: role, container: container}
	}
	return nil
}

func isController(o *object.Object) bool { return adopt.IsDeployment(o) && controllerOf(o) != nil }

func isAgent(o *object.Object) bool {
	_, hasIdentity := sveltos.IdentityOf(o.Label)
	return hasIdentity && adopt.IsDeployment(o)
}

type agent struct {
	*object.Object
	identity sveltos.Identity
}

func agentContainer(deployment *node.Node) *node.Node {
	return workload.MainContainer(deployment, "manager")
}
func agentImage(deployment *node.Node) string { return node.Text(agentContainer(deployment), "image") }

func (a agent) version() string { return workload.FlagValue(agentContainer(a.Node), "version") }
func (a agent) cluster() string { return a.identity.Cluster.String() }

// install is one install of Sveltos.
type install struct {
	namespace, version string
	controllers        []*controller
	// agents are those in the namespace, by cluster and feature, the oldest first among duplicates.
	agents     []agent
	clusters   []*object.Object
	configMaps map[object.ID]*object.Object
	// groups are the agents that serve several clusters.
	groups []*object.Object
	// generated has the ConfigMaps that precast made, and overridden the clusters that it points at them.
	generated  map[object.ID]bool
	overridden []string
	// profiles are the profiles and cluster sets.
	profiles []*object.Object
}

func read(objects []*object.Object, findings *finding.List) generate.Live {
	s := &install{configMaps: map[object.ID]*object.Object{}, generated: map[object.ID]bool{}}
	for _, o := range inReleaseNamespace(objects, findings) {
		switch identity, isAgent := sveltos.IdentityOf(o.Label); {
		case fleet.IsCluster(o.ID):
			s.clusters = append(s.clusters, adopt.AsInput(o))
			if o.Annotation(object.OriginalAnnotation) != "" {
				s.overridden = append(s.overridden, o.String())
			}
		case o.Is("", "ConfigMap"):
			s.configMaps[o.ID], s.generated[o.ID] = adopt.AsInput(o), o.HasSource()
		case choosesClusters(o):
			s.profiles = append(s.profiles, o)
		case !adopt.IsDeployment(o):
		case isGroup(o):
			s.groups = append(s.groups, o)
		case isAgent:
			s.agents = append(s.agents, agent{Object: o, identity: identity})
		case controllerOf(o) != nil:
			s.controllers = append(s.controllers, controllerOf(o))
		}
	}
	slices.SortStableFunc(s.agents, func(a, b agent) int {
		return cmp.Or(object.Compare(a.identity.Cluster, b.identity.Cluster), cmp.Compare(b.identity.Feature, a.identity.Feature),
			cmp.Compare(a.created(), b.created()))
	})
	findings.Add(s.chooseNamespace()...)
	findings.Add(s.chooseVersion()...)
	findings.Add(s.duplicates()...)
	findings.Add(s.unusableSelectors()...)
	findings.Add(s.groupingFindings()...)
	return s
}

func (s *install) Exists() bool { return len(s.agents)+len(s.controllers)+len(s.groups) > 0 }

// controller returns nil if the export has none in that role. Shards have the same flags.
func (s *install) controller(role string) *node.Node {
	for _, c := range s.controllers {
		if c.role == role {
			return c.container
		}
	}
	return nil
}

// chooseNamespace finds the Sveltos namespace, and drops what is outside it.
func (s *install) chooseNamespace() finding.List {
	ofControllers, ofAgents := adopt.Tally{}, adopt.Tally{}
	for _, c := range s.controllers {
		ofControllers.Add(c.Namespace, c.Name)
	}
	for _, a := range s.agents {
		ofAgents.Add(a.Namespace, a.Name)
	}
	s.namespace = cmp.Or(ofControllers.MostCommon(), ofAgents.MostCommon())
	s.controllers = slices.DeleteFunc(s.controllers, func(c *controller) bool { return c.Namespace != s.namespace })
	s.agents = slices.DeleteFunc(s.agents, func(a agent) bool { return a.Namespace != s.namespace })
	if delete(ofAgents, s.namespace); len(ofAgents) == 0 {
		return nil
	}
	return finding.List{finding.New(sveltos.AgentOutsideNamespace, finding.Place{},
		"Sveltos is in %s, so the agents in other namespaces are not pinned: %s", s.namespace, ofAgents)}
}

// chooseVersion prefers the controllers' release, to which they will bring every agent.
func (s *install) chooseVersion() finding.List {
	ofControllers, all := adopt.Tally{}, adopt.Tally{}
	for _, c := range s.controllers {
		if version := workload.FlagValue(c.container, "version"); version != "" {
			ofControllers.Add(version, c.Name)
			all.Add(version, c.Name)
		}
	}
	for _, a := range s.agents {
		if version := a.version(); version != "" {
			all.Add(version, a.cluster())
		}
	}
	if s.version = cmp.Or(ofControllers.MostCommon(), all.MostCommon()); len(all) < 2 {
		return nil
	}
	return finding.List{finding.New(sveltos.MixedSveltosVersions, finding.Place{}, "taking %s as the release, of: %s", s.version, all)}
}

func (s *install) duplicates() finding.List {
	var findings finding.List
	oldest := map[sveltos.Identity]agent{}
	for _, a := range s.agents {
		first, seen := oldest[a.identity]
		if !seen {
			oldest[a.identity] = a
			continue
		}
		findings.Add(finding.New(sveltos.DuplicateLiveAgent, finding.At(a.Object),
			"%s has more than one %s, which breaks Sveltos: %s and %s", a.cluster(), a.identity.Feature, first.Name, a.Name,
		).WithFix("%s", duplicateFix(first, a)))
	}
	return findings
}

func (a agent) created() string { return node.Text(a.Node, "metadata", "creationTimestamp") }

// duplicateFix takes two agents in the order of their timestamps, where a missing one comes first.
func duplicateFix(first, second agent) string {
	if first.created() == "" || first.created() == second.created() {
		return "precast cannot tell which is older, since their creationTimestamps are missing or equal: " +
			"keep the one that Sveltos made, stop whatever applies the other, delete it, and export again"
	}
	return fmt.Sprintf("keep the older: stop whatever applies %s, run kubectl delete deployment -n %s %[1]s, and export again", second.Name, second.Namespace)
}

func (s *install) unusableSelectors() finding.List {
	var findings finding.List
	for _, a := range s.agents {
		if selector, whole := adopt.SelectorOf(a.Object); !whole || !maps.Equal(selector, map[string]string{sveltos.LabelControlPlane: a.Name}) {
			findings.Add(finding.New(finding.UnreproducibleSelector, finding.At(a.Object, adopt.SelectorPath...),
				"is %s, but precast and Sveltos both need exactly %s=%s", node.JSON(node.Get(a.Node, adopt.SelectorPath...)), sveltos.LabelControlPlane, a.Name,
			).WithFix("replace the Deployment with one of the same name and that selector, and export again"))
		}
	}
	return findings
}
