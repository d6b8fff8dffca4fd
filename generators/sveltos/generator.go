// Package sveltos generates the agents that Sveltos runs for each cluster, or
// the overrides that make Sveltos build them so itself.
package sveltos

import (
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Generator turns SveltosClusters, Cluster API Clusters and patch ConfigMaps into agents.
type Generator struct{}

// Generate returns the objects of every target.
func (Generator) Generate(in *generate.Inputs) generate.Output { return readFleet(in).generate() }

// fleetRun is the inputs, read and ready to generate from.
type fleetRun struct {
	settings   *settings
	clusters   []*cluster
	library    *library
	components []*component
	pins       pins
	// agents are grouped by cluster.
	agents   []*instance
	findings finding.List
}

func readFleet(in *generate.Inputs) *fleetRun {
	f := &fleetRun{}
	f.settings, f.clusters = readSettings(in, &f.findings), readClusters(in, &f.findings)
	f.library, f.pins = newLibrary(in, &f.findings), readPins(in, &f.findings)
	for _, kind := range kinds {
		f.components = append(f.components, newComponent(kind, f.settings, f.library))
	}
	f.library.compileAhead(f.clusters)
	f.agents = f.listAgents()
	return f
}

func (f *fleetRun) generate() generate.Output {
	settings, clusters, library, in := f.settings, f.clusters, f.library, f.settings.in
	agents := parallel.Map(f.agents, (*instance).evaluate)
	out := generate.Output{Findings: f.findings}
	out.Findings.Add(patchFailures(agents)...)
	out.Findings.Add(coverageWarnings(agents, library)...)
	out.Findings.Add(selectorWarnings(agents, in)...)
	out.Findings.Add(resetWarnings(agents)...)
	out.Findings.Add(azureWarnings(agents)...)
	out.Findings.Add(templateFindings(agents, settings)...)
	out.Findings.Add(pinWarnings(f.components, agents)...)
	out.Findings.Add(profileWarnings(clusters, settings)...)
	out.Patches = append(out.Patches, library.inventory)
	if settings.Mode == schemas.ModeOverrides {
		out.Add(overridesFor(agents, settings))
		out.Edits = append(out.Edits, waveEdits(clusters, settings)...)
		// In this mode the Sveltos version affects the output only through an image that is set without a tag.
		agents = slices.DeleteFunc(agents, func(a *instance) bool { return a.imagePatch == nil || !a.imageFollowsVersion })
	} else if len(agents) > 0 {
		out.Findings.Add(f.pins.findings(agents, settings)...)
	}
	out.Objects = append(objectsOf(f.agents), out.Objects...)
	if len(agents) > 0 {
		out.Findings.Add(settings.versionFindings()...)
		out.Findings.Add(imageWarnings(agents)...)
	}
	return out
}

func (f *fleetRun) listAgents() []*instance {
	agents := make([]*instance, 0, 2*len(f.clusters))
	for _, c := range f.clusters {
		for _, component := range f.components {
			if !component.runsFor(c, f.settings) {
				continue
			}
			a := &instance{
				component: component,
				cluster:   c,
				managed:   c.pullMode || f.settings.Placement == schemas.PlacementManaged,
			}
			a.pin = f.pins[a.identity()]
			if override, ok := f.library.overrideFor(c, component.kind); ok {
				a.override = override
				agents = append(agents, a)
			}
		}
	}
	return agents
}
