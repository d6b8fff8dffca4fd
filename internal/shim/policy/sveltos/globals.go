package sveltos

import (
	"reflect"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
)

// globals returns the ConfigMaps of global patches that the stream holds, each with the annotations that replace it.
// They are those that the controllers' flags name. Where none is seen, any patches in Sveltos' namespace that no cluster names may be.
func (l *library) globals() map[*apply.Step][]string {
	if l.globalSteps != nil {
		return l.globalSteps
	}
	l.globalSteps = map[*apply.Step][]string{}
	add := func(id object.ID, annotation string) {
		if s := l.c.Step(id); s != nil {
			l.globalSteps[s] = append(l.globalSteps[s], annotation)
		}
	}
	for _, k := range agentKinds {
		add(l.global(k.controller, k.globalFlag), k.annotation)
	}
	add(l.global(sveltos.Classifier, "sveltos-applier-config"), sveltos.ApplierOverrideAnnotation)
	if len(l.controllers) > 0 {
		return l.globalSteps
	}
	named := map[object.ID]bool{}
	for _, s := range l.c.Steps {
		for _, id := range referencedOverrides(s.ID, s.Annotation) {
			named[id] = true
		}
	}
	for _, s := range l.c.Steps {
		if s.Is("", "ConfigMap") && s.Source == "" && s.Namespace == l.namespace && !named[s.ID] && len(parsePatches(s.Body()).patches) > 0 {
			l.globalSteps[s] = referenceKeys[:2]
		}
	}
	return l.globalSteps
}

// deferGlobals has changed global patches written last. Sveltos then deploys each drift agent again,
// with the override that its cluster names at that moment.
func (l *library) deferGlobals(clusters []*apply.Step) {
	for _, s := range l.c.Steps {
		annotations := l.globals()[s]
		if annotations == nil || !s.Pending() || s.Live == nil || reflect.DeepEqual(l.liveConfigMap(s.ID)["data"], s.Body()["data"]) {
			continue
		}
		s.Last = true
		reached := apply.Where(clusters, func(cluster *apply.Step) bool {
			return slices.ContainsFunc(annotations, func(key string) bool { return wantedAnnotation(l.c, cluster)(key) == "" })
		})
		l.c.Warn("%s holds global patches, so its change reaches every cluster without an override at once (up to %d in this stream), "+
			"outside all waves and batches; to roll a change out in steps, write it as a Patch", s.ID, len(reached))
	}
}

// checkOverrides refuses to point a cluster at an override that Sveltos would ignore, or that would take patches from its agent.
func (l *library) checkOverrides(clusters []*apply.Step) {
	for _, k := range agentKinds {
		pointed := apply.Where(clusters, func(s *apply.Step) bool {
			override := l.c.Step(referencedOverride(s.ID, s.Annotation(k.annotation)))
			return s.Pending() && override != nil && isOverride(override) && s.Annotation(k.annotation) != liveAnnotation(s)(k.annotation)
		})
		if len(pointed) > 0 && l.forbidden != nil {
			l.c.Warn("Sveltos' flags cannot be read without the right to list Deployments in %s, so an override may drop global patches unnoticed", l.namespace)
		} else if len(pointed) > 0 && len(l.agents) > 0 && l.container(k.controller) == nil {
			l.c.Warn("there is no %s in %s to read Sveltos' flags from, so an override may drop global patches unnoticed", k.controller, l.namespace)
		}
		isGrouped := l.groupsAgents()
		for _, s := range pointed {
			if isGrouped && l.agents[sveltos.Identity{Cluster: s.ID, Feature: k.feature}] == nil {
				s.Refuse("Sveltos runs grouped agents, which ignore overrides: remove --%s from its controllers", sveltos.GroupSizeFlag)
			} else {
				l.checkGlobalKept(k, s)
			}
		}
	}
}

// checkGlobalKept goes by the effect of each global patch, since a stream does not say which ConfigMaps its render has read.
func (l *library) checkGlobalKept(k *agentKind, s *apply.Step) {
	global := l.global(k.controller, k.globalFlag)
	if global.Name == "" || hadOwnOverride(s, k) {
		return
	}
	set := l.patches(global)
	if step := l.c.Step(global); step != nil {
		set = parsePatches(step.Body())
	}
	if set == nil || set.err != nil {
		l.c.Warn("the global patches in %s cannot be read, so an override may drop them unnoticed", global)
		return
	}
	dropped := l.droppedKeys(k, set, s)
	const advice = "add that ConfigMap to the inputs, as external if another tool owns it, and set spec.sveltos.%s.patchConfigMap: %s"
	switch {
	case len(dropped) == 0:
	case liveAnnotation(s)(k.annotation) != "" || l.c.TakeOver:
		l.c.Warn("an override lacks the global patches %s of %s; unless that is meant, "+advice, finding.Enumerate(dropped), global, k.setting, global.Name)
	default:
		s.Refuse("its override would replace the global patches in %s, and lacks %s: "+advice+"; if that is meant, pass --take-over",
			global, finding.Enumerate(dropped), k.setting, global.Name)
	}
}

// droppedKeys returns the global patches of which a cluster's override changes not one field.
func (l *library) droppedKeys(k *agentKind, global *patchSet, s *apply.Step) (dropped []string) {
	key := effectKey{kind: k, configMap: referencedOverride(s.ID, s.Annotation(k.annotation))}
	if global.variesByCluster {
		key.cluster = s.ID
	}
	override := l.effectOf(k, key.configMap, s.ID)
	if known, isKnown := l.dropped[key]; isKnown || override == nil {
		return known
	}
	unpatched, kept := l.unpatched(k, s.ID), override.fields()
	for i, name := range global.keys {
		if e, err := effectOn(unpatched, global.patches[i:i+1]); err == nil && len(e.fields()) > 0 && !kept.HasAny(e.fields().UnsortedList()...) {
			dropped = append(dropped, name)
		}
	}
	l.dropped[key] = dropped
	return dropped
}

// fields returns what the effect changes, without the values, which a Patch may have replaced. An argument counts by its flag.
func (e effect) fields() values {
	fields := values{}
	for value := range e.added.Union(e.removed) {
		field, rest, _ := strings.Cut(value, "=")
		if strings.HasSuffix(field, "[]") {
			flag, _, _ := strings.Cut(rest, "=")
			field += flag
		}
		fields.Insert(field)
	}
	return fields
}

// hadOwnOverride reports whether the user gave the cluster patches of its own, which Sveltos never joined with the global ones.
func hadOwnOverride(s *apply.Step, k *agentKind) bool {
	return strings.Contains(s.Annotation(object.OriginalAnnotation), `"`+k.annotation+`"],"was":`)
}
