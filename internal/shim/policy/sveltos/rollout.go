package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

const driftAdvice = "Sveltos gives a drift agent a new override only when the addon-controller starts; restart that, or apply with --restart-addon-controller"

// planOverrides ties each cluster of a stream in Overrides mode to its live agents, which a new override restarts.
func planOverrides(c *apply.ChangeSet) {
	clusters := apply.Where(c.Steps, func(s *apply.Step) bool { return fleet.IsCluster(s.ID) && s.Action != apply.Skipped })
	if len(agentSteps(c.Steps)) > 0 || !slices.ContainsFunc(clusters, isSteered) {
		return
	}
	// A controller that has nothing to change must not read the fleet at each pass.
	wasBatched := slices.ContainsFunc(clusters, (*apply.Step).WasBatched)
	if c.Isolate && !c.RestartOperator && !wasBatched && !slices.ContainsFunc(c.Steps, func(s *apply.Step) bool { return s.Action.IsWrite() || s.Done }) {
		return
	}
	l := newLibrary(c, readInstall(c))
	if len(c.Open) > 0 {
		return
	}
	if c.Verb == apply.VerbApply {
		l.deferGlobals(clusters)
		l.checkOverrides(clusters)
	}
	needsStates := c.Verb == apply.VerbStatus || c.Wait || c.DryRun || wasBatched || slices.ContainsFunc(clusters, isRepointing)
	for _, s := range clusters {
		var states map[object.ID]clusterState
		if needsStates {
			states, _ = apply.Ask(c, statesQuery(c, s.ID)) // A cluster that cannot be read counts as active.
		}
		l.tie(s, states[s.ID])
	}
	l.keepOverridesOfLateAgents(clusters)
}

// isSteered reports whether a cluster shows that a render in Overrides mode has written it.
func isSteered(s *apply.Step) bool {
	return isRepointed(s.Annotation(object.OriginalAnnotation)) || isRepointed(liveAnnotation(s)(object.OriginalAnnotation)) ||
		s.Traits.Wave > 0 || s.Annotation(keep.ProtectedAnnotation) != ""
}

func liveAnnotation(s *apply.Step) func(key string) string {
	return func(key string) string {
		if s.Live == nil {
			return ""
		}
		return s.Live.Annotations[key]
	}
}

// wantedAnnotation returns a cluster's annotations once it is applied. One that the stream lacks stays, unless precast has applied it.
func wantedAnnotation(c *apply.ChangeSet, s *apply.Step) func(key string) string {
	return func(key string) string {
		wanted, live := s.Annotation(key), liveAnnotation(s)(key)
		if wanted != "" || live == "" || s.IsAnnotate() || c.Fields.Applied(s.Live, kube.FieldManager).Has(annotationPath(key)) {
			return wanted
		}
		return live
	}
}

// isRepointing reports whether a write may give a live cluster another override.
func isRepointing(s *apply.Step) bool {
	return s.Live != nil && (s.Action.IsWrite() || s.Done) &&
		slices.ContainsFunc(referenceKeys, func(key string) bool { return s.Annotation(key) != s.Live.Annotations[key] })
}

// tie gives a cluster its agents as dependents, and says whether writing it restarts them.
func (l *library) tie(s *apply.Step, state clusterState) {
	s.Dependents, s.Change = nil, ""
	wanted, live := wantedAnnotation(l.c, s), liveAnnotation(s)
	var change []byte
	restartsLive := false
	for _, k := range agentKinds {
		d := l.dependent(k, s, state)
		if k == sveltosAgent || d.Workload != nil { // Only a profile decides whether a cluster has a drift agent.
			s.Dependents = append(s.Dependents, d)
		}
		if wanted(k.annotation) != live(k.annotation) {
			after, before := l.effectOf(k, l.inUse(k, s.ID, wanted), s.ID), l.effectOf(k, l.inUse(k, s.ID, live), s.ID)
			change, restartsLive = append(change, k.name+orNone(after).digestAfter(orNone(before))...), restartsLive || d.Workload != nil
		}
	}
	if key := sveltos.ApplierOverrideAnnotation; wanted(key) != live(key) {
		change = append(change, wanted(key)+key...)
	}
	// A cluster with neither an agent nor an override is new, and no batch must hold it up.
	isNew := s.Dependents[0].Workload == nil && s.Dependents[0].Unseen == "" && !restartsLive && len(referencedOverrides(s.ID, live)) == 0
	if len(change) > 0 && isRepointing(s) && !isNew {
		if s.Change = kube.Digest(change); restartsLive && s.Action == apply.Updated {
			s.Action = apply.Restarted
		}
	}
}

func orNone(e *effect) effect {
	if e == nil {
		return effect{}
	}
	return *e
}

func (l *library) dependent(k *agentKind, s *apply.Step, state clusterState) apply.Dependent {
	d, live := apply.Dependent{Name: k.name}, l.agents[sveltos.Identity{Cluster: s.ID, Feature: k.feature}]
	switch {
	case l.forbidden != nil:
		d.Unseen = "cannot be seen without the right to list Deployments in " + l.namespace
	case live == nil && (state.pullMode || l.runsAgentsInClusters() || s.JSON != nil && stateOf(s.Body()).pullMode):
		d.Unseen = "runs in a managed cluster"
	case state.paused:
		d.Idle = "belongs to a paused cluster"
	case !state.ready && (state.hasStatus || live == nil && len(l.agents) > 0):
		d.Idle = "belongs to a cluster that is not ready"
	}
	if live == nil {
		return d
	}
	d.Workload = &apply.Item{ID: l.resource.ID(live), Resource: l.resource}
	inUse := l.inUse(k, s.ID, wantedAnnotation(l.c, s))
	wanted := l.effectOf(k, inUse, s.ID)
	if wanted == nil {
		d.Unseen = "has patches that precast cannot read, or cannot apply to its own template"
		return d
	}
	var others []values
	// Without the controller's flag, global patches are unknown, and may set what an earlier override did.
	if inUse.Name != "" || l.container(k.controller) != nil || len(l.globals()) == 0 {
		others = append(others, orNone(l.effectOf(k, l.inUse(k, s.ID, liveAnnotation(s)), s.ID)).added)
		if k == driftAgent {
			others = append(others, l.addedByAnyOverride(s.ID))
		}
	}
	if k == driftAgent {
		d.Deferred = driftAdvice
	}
	d.HasTaken = func(agent kube.Body) bool { return wanted.isIn(agent, others...) }
	return d
}
