package live

import (
	"maps"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// setName is the set of a starting folder, which lets precast-shim prune the overrides that are no longer used.
const setName = "precast-fleet"

// Start sets up Overrides mode, in which Sveltos stays the only owner of the agents, so neither their names nor their images are pinned.
func (s *install) Start(r *generate.Imported, render generate.RenderFunc) {
	settings := s.settings()
	profiles := external(s.driftProfiles())
	if len(profiles) == 0 {
		s.followLiveDrift(&settings.DriftDetection, &r.Findings)
	}
	settings.Mode, settings.NewClusters = schemas.ModeOverrides, nil
	if settings.Placement == "" {
		settings.Placement = schemas.PlacementManagement
	}
	r.Settings.Sveltos, r.Settings.Set = settings, &schemas.Set{Name: setName, Namespace: s.namespace}
	release := s.release(&settings, &r.Findings)
	clusters, patches := external(s.clusters), external(s.patchConfigMaps(&settings))
	r.Inputs = append(r.Inputs, release...)
	r.External = append(r.External, generate.Copies{Name: "clusters", Objects: clusters}, generate.Copies{Name: "patches", Objects: patches},
		generate.Copies{Name: "profiles", Objects: profiles})

	own := generate.Imported{Settings: schemas.RenderConfigSpec{Sveltos: settings}, Inputs: release}
	rendered := adopt.Try(render, own, slices.Concat(clusters, patches, profiles), sveltos.ExternalClusterOverride)
	r.Findings.Add(rendered.Failures...)
	if len(rendered.Tolerated) > 0 {
		r.Findings.Add(finding.New(finding.AdoptionChanges, rendered.Tolerated[0].Place,
			"the first apply gives this cluster and those like it an override, to add the label %s or to put its patches in a fixed order",
			sveltos.LabelProvider))
	}
	if missing := len(s.standIns()); missing > 0 {
		r.Findings.Add(finding.New(sveltos.ClustersNotExported, finding.Place{}, "the export lacks %s with a live agent", finding.Plural(missing, "cluster")))
	} else if len(s.clusters) == 0 {
		r.Findings.Add(finding.New(sveltos.ClustersNotExported, finding.Place{}, "the export has no cluster"))
	}
	if len(s.overridden) > 0 {
		r.Findings.Add(finding.New(sveltos.ClusterAlreadyOverridden, finding.Place{}, "precast already overrides %s", finding.Enumerate(s.overridden)))
	}
}

// patchConfigMaps returns the exported ConfigMaps that the settings or a cluster name.
func (s *install) patchConfigMaps(settings *schemas.SveltosSettings) (named []*object.Object) {
	ids := map[object.ID]bool{}
	for _, name := range []string{settings.Agent.PatchConfigMap, settings.DriftDetection.PatchConfigMap, settings.Applier.PatchConfigMap} {
		ids[configMapID(s.namespace, name)] = true
	}
	for _, c := range s.clusters {
		for _, annotation := range []string{sveltos.AgentOverrideAnnotation, sveltos.DriftOverrideAnnotation, sveltos.ApplierOverrideAnnotation} {
			if id, isSet := overrideOf(c, annotation); isSet {
				ids[id] = true
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(ids), object.Compare) {
		if o := s.configMaps[id]; o != nil {
			named = append(named, o)
		}
	}
	return named
}

// choosesClusters reports whether an object is a profile, or a set of clusters that profiles refer to.
func choosesClusters(o *object.Object) bool {
	const profileGroup = "config.projectsveltos.io"
	return o.Is(profileGroup, "ClusterProfile") || o.Is(profileGroup, "Profile") ||
		o.Is(schemas.SveltosGroup, "ClusterSet") || o.Is(schemas.SveltosGroup, "Set")
}

// driftProfiles returns the profiles and sets if any asks for drift detection. They keep only the fields that choose clusters,
// since the rest may hold credentials.
func (s *install) driftProfiles() (reduced []*object.Object) {
	if !slices.ContainsFunc(s.profiles, func(o *object.Object) bool {
		return node.Text(o.Node, "spec", "syncMode") == "ContinuousWithDriftDetection"
	}) {
		return nil
	}
	for _, o := range s.profiles {
		spec := node.Map()
		for _, key := range []string{"syncMode", "clusterSelector", "clusterRefs", "setRefs", "dependsOn"} {
			if value := node.Get(o.Node, "spec", key); value != nil {
				spec = node.With(spec, value, key)
			}
		}
		reduced = append(reduced, o.WithNode(node.With(o.Node, spec, "spec")))
	}
	return reduced
}

// external returns copies of live objects for a folder: marked as another tool's, and without what the server and controllers have added.
func external(objects []*object.Object) []*object.Object {
	copies := make([]*object.Object, len(objects))
	for i, o := range objects {
		n := node.Without(node.Without(object.Desired(o.Node), adopt.OwnersPath...), "metadata", "finalizers")
		copies[i] = o.WithNode(object.WithAnnotation(n, object.ExternalAnnotation, "true"))
	}
	return copies
}
