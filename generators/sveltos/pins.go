package sveltos

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// pin is the name of an agent's existing Deployment, as an Adoption records it.
type pin struct {
	name  string
	place finding.Place
}

type pins map[sveltos.Identity]*pin

func readPins(in *generate.Inputs, findings *finding.List) pins {
	all := pins{}
	for _, adoption := range in.Adoptions {
		for i, entry := range adoption.Agents {
			findings.Add(all.read(entry, func(field string) finding.Place {
				return finding.At(adoption.Object, "spec", "agents", strconv.Itoa(i), field)
			})...)
		}
	}
	return all
}

func (all pins) read(entry schemas.AgentPin, at func(field string) finding.Place) finding.List {
	var findings finding.List
	cluster, ok := fleet.ParseCluster(entry.Cluster)
	if !ok {
		findings.Add(finding.New(finding.InvalidField, at("cluster"), "%q does not name a cluster", entry.Cluster).WithFix("write %s", fleet.ClusterForms))
	}
	if entry.Feature != sveltos.FeatureAgent && entry.Feature != sveltos.FeatureDrift {
		findings.Add(notOneOf(at("feature"), entry.Feature, sveltos.FeatureAgent, sveltos.FeatureDrift))
	}
	if len(entry.Name) > validation.DNS1123LabelMaxLength || len(validation.IsDNS1123Subdomain(entry.Name)) > 0 {
		findings.Add(invalidName(at("name"), entry.Name))
	}
	identity := sveltos.Identity{Cluster: cluster, Feature: entry.Feature}
	if earlier := all[identity]; earlier != nil && earlier.name != entry.Name {
		findings.Add(finding.New(finding.InvalidField, at("name"), "the %s of %s is also pinned to %s, by %s",
			entry.Feature, cluster, earlier.name, strings.TrimSpace(earlier.place.Subject()+" "+earlier.place.Position()),
		).WithFix("keep the pin of the agent that runs; if both run, Sveltos is stuck until one is deleted"))
	}
	if len(findings) == 0 {
		all[identity] = &pin{name: entry.Name, place: at("name")}
	}
	return findings
}

// findings reports the clusters that a second agent could break, and the pins that nothing uses.
func (all pins) findings(agents []*instance, s *settings) finding.List {
	if len(all) == 0 {
		return nil
	}
	pinned := map[object.ID]bool{}
	for identity := range all {
		pinned[identity.Cluster] = true
	}
	var findings finding.List
	used := map[*pin]bool{}
	for _, a := range agents {
		if a.managed {
			continue
		}
		used[a.pin] = true
		switch {
		case a.kind != sveltosAgent || a.pin != nil || s.isNew(a.cluster):
		case pinned[a.cluster.ID]:
			findings.Add(finding.New(sveltos.PartlyPinnedCluster, finding.At(a.cluster.Object), "its drift-detection-manager is pinned, but not its sveltos-agent"))
		default:
			findings.Add(finding.New(sveltos.UnpinnedCluster, finding.At(a.cluster.Object),
				"no Adoption pins its agents; if it has one already, a second would break Sveltos",
			).WithFix("pin its live agents in the Adoption, or, if it has none yet, add %s to spec.sveltos.newClusters", a.cluster))
		}
	}
	for identity, p := range all {
		if !used[p] {
			findings.Add(finding.New(sveltos.UnusedAgentPin, p.place, "no centralized %s is generated for %s", identity.Feature, identity.Cluster))
		}
	}
	return findings
}
