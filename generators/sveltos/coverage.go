package sveltos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/patch"
)

// coverageWarnings reports patches that match no object, and global patches that a cluster's override shadows.
func coverageWarnings(agents []*instance, library *library) finding.List {
	matched := map[*namedPatch]bool{}
	var users groups[*patchSet]
	for _, a := range agents {
		users.add(a.global, a)
		users.add(a.override, a)
		a.markMatched(matched)
	}
	findings := shadowWarnings(agents)
	for _, set := range library.compiled {
		for _, p := range set.patches {
			if !matched[p] {
				findings.Add(matchedNothing(p, users.members[set]))
			}
		}
	}
	return findings
}

// markMatched marks each patch whose target matches the agent, whether it was applied, discarded, shadowed or failed.
func (a *instance) markMatched(matched map[*namedPatch]bool) {
	for _, p := range a.parts {
		for _, applied := range slices.Concat(p.applied, p.discarded) {
			matched[applied] = true
		}
		for _, failed := range p.failures {
			matched[failed.patch] = true
		}
	}
	for _, shadowed := range a.shadowed {
		matched[shadowed] = true
	}
}

func shadowWarnings(agents []*instance) finding.List {
	type shadow struct {
		override *patchSet
		kind     *kind
		shadowed string
	}
	var shadows groups[shadow]
	for _, a := range agents {
		var lost []string
		for _, global := range a.shadowed {
			repeats := func(own *namedPatch) bool { return strings.TrimSpace(own.Body()) == strings.TrimSpace(global.Body()) }
			if !slices.ContainsFunc(a.override.patches, repeats) {
				lost = append(lost, global.cause.Name)
			}
		}
		if len(lost) > 0 {
			shadows.add(shadow{a.override, a.kind, finding.Enumerate(lost)}, a)
		}
	}
	var findings finding.List
	for s, group := range shadows.all() {
		findings.Add(finding.New(sveltos.GlobalPatchesShadowed,
			finding.At(group[0].cluster.Object, "metadata", "annotations", s.kind.overrideAnnotation),
			"%s hides the global %s from %s", s.override.source, s.shadowed, describe(group)))
	}
	return findings
}

// targetParts are in the order in which they are matched.
var targetParts = []patch.TargetPart{"group", "version", "kind", "namespace", "name", "labelSelector", "annotationSelector"}

// matchedNothing reports the target field on which the closest objects fail to match, and the values that they have for it.
func matchedNothing(p *namedPatch, users []*instance) finding.Finding {
	if len(users) == 0 {
		return finding.New(finding.PatchMatchedNothing, p.cause.Place, "no agent is generated that reads this ConfigMap").
			WithFix("add a cluster that has this agent (drift detection must be enabled, and the applier needs pullMode), or remove the patch")
	}
	if warning, found := otherPlacementWarning(p, users); found {
		return warning
	}
	furthest, offered := 0, map[string]bool{}
	for _, a := range users {
		for i := range a.parts {
			unpatched := a.unpatched(&a.parts[i])
			reached := slices.Index(targetParts, p.Mismatch(unpatched))
			if reached < 0 {
				return finding.New(finding.PatchMatchedNothing, p.cause.Place, "an earlier patch changes what this one's target selects")
			} else if reached > furthest {
				furthest, offered = reached, map[string]bool{}
			}
			if reached == furthest {
				for _, value := range valuesFor(p.Target(), targetParts[reached], object.New(unpatched)) {
					offered[value] = true
				}
			}
		}
	}
	failed, values := targetParts[furthest], slices.Sorted(maps.Keys(offered))
	if asked := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !strings.Contains(v, "=") }); len(asked) > 0 {
		values = asked // The selector's keys exist, so suggest only their values.
	}
	return finding.New(finding.PatchMatchedNothing, p.cause.Place, "target.%s %q matches nothing; it could match %s",
		failed, p.Target().Value(failed), finding.Enumerate(values),
	).WithFix("%s", targetAdvice(failed))
}

// valuesFor returns the values of one target field that would match the object.
func valuesFor(target patch.Target, part patch.TargetPart, o *object.Object) []string {
	switch part {
	case "group", "namespace":
		return []string{fmt.Sprintf("%q", patches.FoundFor(part, "", o))}
	case "version", "kind":
		return []string{patches.FoundFor(part, "", o)}
	case "name":
		if feature := o.Label(sveltos.LabelFeature); feature != "" {
			return []string{feature + "-.*"}
		}
		return []string{o.Name}
	case "labelSelector":
		return labelsFor(target.Value(part), node.Get(o.Node, "metadata", "labels"))
	}
	return []string{"only the absence of an annotation"}
}

// labelsFor returns an object's label keys, with the values of those that the selector asks about.
func labelsFor(selector string, present *node.Node) []string {
	requirements, _ := labels.ParseToRequirements(selector) // It compiled with the patch.
	var offered []string
	for key, value := range node.Fields(present) {
		if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key }) {
			key += "=" + value.Value
		}
		offered = append(offered, key)
	}
	return offered
}

func targetAdvice(failed patch.TargetPart) string {
	switch failed {
	case "labelSelector", "annotationSelector":
		return "select on the unpatched object's own metadata, not the pod's; for the cluster's labels, use a Patch with clusterSelector"
	case "namespace":
		return "use the Sveltos namespace; to pick clusters by theirs, use labelSelector: cluster-namespace=NAMESPACE"
	}
	return "write a regular expression that matches the whole value; to pick a cluster, use labelSelector: cluster-name=NAME"
}
