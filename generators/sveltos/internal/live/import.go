// Package live reads a running Sveltos from an export of its cluster, for precast import.
package live

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// Importer recovers the settings of a running Sveltos, its release and the names of its agents.
var Importer = &generate.Importer{
	LooksFor:      "Sveltos agent or controller",
	Read:          read,
	FromManifests: fromManifests,
	Wants: func(o *object.Object) bool {
		return o.Is("", "ConfigMap") || fleet.IsCluster(o.ID) || choosesClusters(o) || isAgent(o) || isController(o) || isGroup(o) || boundNamespace(o) != ""
	},
}

func (s *install) Import(r *generate.Imported, render generate.RenderFunc) {
	deployments := make([]*object.Object, len(s.agents))
	for i, a := range s.agents {
		deployments[i] = a.Object
	}
	r.Findings.Add(adopt.OwnerWarning(deployments, "")...)
	r.Pins.Agents, r.Settings.Sveltos = s.pins(), s.settings()
	s.followLiveDrift(&r.Settings.Sveltos.DriftDetection, &r.Findings)
	settings, standIns := &r.Settings.Sveltos, s.standIns()
	release := s.release(settings, &r.Findings)
	r.Inputs = append(r.Inputs, release...)
	inputs := slices.Concat(s.clusters, standIns, slices.Collect(maps.Values(s.configMaps)))
	try := func() adopt.Trial {
		own := generate.Imported{Pins: schemas.AdoptionSpec{Agents: r.Pins.Agents}, Settings: schemas.RenderConfigSpec{Sveltos: *settings}, Inputs: release}
		return adopt.Try(render, own, inputs, sveltos.UntestedSveltosVersion)
	}
	rendered := try()
	for _, k := range agentKinds {
		k.settings(settings).Image = s.imageSetting(k, rendered)
	}
	if settings.Agent.Image != "" || settings.DriftDetection.Image != "" {
		rendered = try()
	}
	for _, untested := range rendered.Tolerated {
		r.Findings.Add(finding.New(sveltos.LiveVersionUntested, finding.Place{}, "%s", untested.Message))
	}
	if r.Findings.Add(rendered.Failures...); len(rendered.Failures) > 0 {
		return
	}
	r.Findings.Add(append(s.strayImages(rendered), s.changes(rendered)...)...)
	if len(standIns) > 0 {
		r.Findings.Add(finding.New(finding.StandInsUsed, finding.Place{},
			"the export lacks %s, whose own patches, labels and workload identity were therefore not seen", finding.Plural(len(standIns), "cluster")).
			WithFix("add sveltosclusters and clusters.cluster.x-k8s.io to the export, as far as they are installed"))
	}
}

func (s *install) changes(rendered adopt.Trial) finding.List {
	results := parallel.Map(s.agents, func(a agent) adopt.Outcome {
		return adopt.Compare(a.Object, rendered.Objects[a.ID], a.Name, "<name>",
			`"--cluster-name=`+a.identity.Cluster.Name+`"`, `"--cluster-name=<cluster>"`,
			`"--cluster-namespace=`+a.identity.Cluster.Namespace+`"`, `"--cluster-namespace=<namespace>"`)
	})
	all, unmatched := adopt.Outcomes{}, maps.Clone(rendered.Objects)
	for i, a := range s.agents {
		all.Add(results[i], a.identity.Feature+" of "+a.cluster())
		delete(unmatched, a.ID)
	}
	for _, o := range unmatched {
		if identity, isAgent := sveltos.IdentityOf(object.New(o.Build()).Label); isAgent {
			all.Add(adopt.Created, identity.Feature+" of "+o.Source.String())
		}
	}
	return all.Findings("agent")
}

func (s *install) Check(in *generate.Inputs) finding.List {
	settings := in.Settings.Sveltos
	if settings.Mode == schemas.ModeOverrides {
		return append(s.pinnedImages(in), s.outgrownVersion(in)...) // Sveltos alone names and versions the agents.
	}
	findings := append(s.stalePins(in.Adoptions), s.pinnedImages(in)...)
	check := func(name, set, live string) {
		if in.Config != nil && live != "" && live != set {
			findings.Add(finding.New(sveltos.StaleSetting, in.Setting("sveltos", name),
				"is %s, but that of the live Sveltos is %s", set, live).WithFix("set %s: %s", name, live))
		}
	}
	check("version", cmp.Or(settings.Version, sveltos.DefaultVersion), s.version)
	check("namespace", cmp.Or(settings.Namespace, sveltos.DefaultNamespace), s.namespace)
	return findings
}

// outgrownVersion only warns: in Overrides mode the agents follow Sveltos whatever the setting says.
func (s *install) outgrownVersion(in *generate.Inputs) finding.List {
	set := in.Settings.Sveltos.Version
	if set == "" || s.version == "" || set == s.version {
		return nil
	}
	stale := finding.New(sveltos.StaleSetting, in.Setting("sveltos", "version"),
		"is %s, but the live Sveltos is %s, so reviews show the agents of another release", set, s.version).
		WithFix("set version: %s, and add the SveltosRelease that precast import writes, if it writes one", s.version)
	stale.Severity = finding.Warning
	return finding.List{stale}
}

func (s *install) stalePins(adoptions []generate.Adoption) (findings finding.List) {
	names, places := map[sveltos.Identity]string{}, map[sveltos.Identity]finding.Place{}
	for _, adoption := range adoptions {
		for i, pin := range adoption.Agents {
			cluster, _ := fleet.ParseCluster(pin.Cluster)
			identity := sveltos.Identity{Cluster: cluster, Feature: pin.Feature}
			names[identity], places[identity] = pin.Name, finding.At(adoption.Object, "spec", "agents", strconv.Itoa(i))
		}
	}
	gone := maps.Clone(names)
	for _, a := range s.agents {
		delete(gone, a.identity)
		switch name, isPinned := names[a.identity]; {
		case !isPinned && a.Name != a.identity.Name():
			findings.Add(finding.New(finding.StalePin, finding.At(a.Object),
				"the %s of %s is not pinned, and a second would break Sveltos", a.identity.Feature, a.cluster()))
		case isPinned && a.Name != name:
			findings.Add(finding.New(finding.StalePin, places[a.identity],
				"the %s of %s is pinned to %s but runs as %s, and a second would break Sveltos", a.identity.Feature, a.cluster(), name, a.Name))
		}
	}
	for identity, name := range gone {
		findings.Add(finding.New(finding.StalePin, places[identity], "%s has no live %s, so %s is gone", identity.Cluster, identity.Feature, name))
	}
	return findings
}
