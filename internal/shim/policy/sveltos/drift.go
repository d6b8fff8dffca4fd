package sveltos

import (
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/schemas"
)

// keepDriftAgentsInUse keeps a drift agent for as long as it has finalizers to remove, without which its ResourceSummaries could never be deleted.
func keepDriftAgentsInUse(c *apply.ChangeSet) {
	for _, r := range c.Deletions() {
		identity, isAgent := liveIdentity(r.Live)
		if !isAgent || identity.Feature != sveltos.FeatureDrift || !r.Is("apps", "Deployment") {
			continue
		}
		summaries, forbidden := apply.Ask(c, apply.Find{ID: object.ID{Group: schemas.SveltosGroup, Kind: "ResourceSummary", Namespace: identity.Cluster.Namespace}})
		if forbidden != nil {
			r.Keep("it may still have finalizers to remove: grant the right to list resourcesummaries in %s", identity.Cluster.Namespace)
		}
		for _, summary := range summaries.Items {
			if len(summary.Finalizers) > 0 && summary.Labels["version.projectsveltos.io/clustername"] == identity.Cluster.Name &&
				strings.EqualFold(summary.Labels["version.projectsveltos.io/clustertype"], fleet.ClusterType(identity.Cluster)) {
				r.Keep("it has yet to remove the finalizer of the ResourceSummary %s/%s", summary.Namespace, summary.Name)
			}
		}
	}
}

// keepOverridesOfLateAgents keeps an override that a drift agent is still left with. Without it, a later run could not tell that the agent is behind.
func (l *library) keepOverridesOfLateAgents(clusters []*apply.Step) {
	overrides := apply.Where(l.c.Deletions(), func(r *apply.Removal) bool { return sharing(r.ID, r.Source) == apply.ByContent })
	if len(overrides) == 0 || l.c.RestartOperator {
		return
	}
	late := map[string]*apply.Step{}
	for _, s := range clusters {
		for _, d := range apply.Where(s.Dependents, func(d apply.Dependent) bool { return d.Deferred != "" }) {
			late[d.Workload.Name] = s
		}
	}
	if len(late) == 0 {
		return
	}
	agents, _ := apply.Ask(l.c, apply.Fetch{ID: deploymentsIn(l.namespace), Labels: sveltos.LabelFeature + "=" + sveltos.FeatureDrift})
	for _, agent := range agents {
		s := late[agent.Text("metadata", "name")]
		if s == nil || s.Dependents[len(s.Dependents)-1].HasTaken(agent) {
			continue
		}
		live := valuesOf(agent)
		for _, r := range apply.Where(overrides, (*apply.Removal).Deletes) {
			if e := l.effectOf(driftAgent, r.ID, s.ID); e != nil && len(e.added) > 0 && live.IsSuperset(e.added) {
				r.Keep("the drift agent of %s still runs with it", s.ID)
			}
		}
	}
}
