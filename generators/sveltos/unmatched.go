package sveltos

import (
	"fmt"
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// audience is the agents that read a ConfigMap, made ready for each of its patches that matches none of them.
type audience []listener

type listener struct {
	*instance
	// here are its unpatched objects, and elsewhere those that it would have in the other placement. The Deployment is first.
	here, elsewhere []offer
}

// offer is what an object has for a target to match.
type offer struct {
	patch.Subject
	// labels may have slots for values.
	labels *node.Node
}

func audienceOf(users []*instance) audience {
	return parallel.Map(users, func(a *instance) listener {
		l := listener{instance: a, here: a.offers()}
		if !a.cluster.pullMode {
			moved := &instance{component: a.component, cluster: a.cluster, pin: a.pin, managed: !a.managed, template: a.templatesFor(!a.managed)[0]}
			moved.name = moved.deploymentName()
			l.elsewhere = moved.offers()
		}
		return l
	})
}

func (a *instance) offers() (offers []offer) {
	for _, n := range append([]*node.Node{a.firstDraft(a.cluster.provider).Tree}, a.companions...) {
		offers = append(offers, offer{a.subject(n), node.Get(n, "metadata", "labels")})
	}
	return offers
}

// matchedNothing reports the target field on which the closest objects fail to match, and the values that they have for it.
func (users audience) matchedNothing(p *namedPatch) finding.Finding {
	if len(users) == 0 {
		return finding.New(finding.PatchMatchedNothing, p.cause.Place, "no agent is generated that reads this ConfigMap").
			WithFix("add a cluster that has this agent (drift detection must be enabled, and the applier needs pullMode), or remove the patch")
	}
	if warning, found := users.otherPlacementWarning(p); found {
		return warning
	}
	furthest, closest := 0, []*offer(nil)
	for _, a := range users {
		for i := range a.here {
			reached := slices.Index(patch.TargetParts, p.MismatchOf(&a.here[i].Subject))
			if reached < 0 {
				return finding.New(finding.PatchMatchedNothing, p.cause.Place, "an earlier patch changes what this one's target selects")
			} else if reached > furthest {
				furthest, closest = reached, nil
			}
			if reached == furthest {
				closest = append(closest, &a.here[i])
			}
		}
	}
	failed := patch.TargetParts[furthest]
	return finding.New(finding.PatchMatchedNothing, p.cause.Place, "target.%s %q matches nothing; it could match %s",
		failed, p.Target().Value(failed), finding.Enumerate(slices.Sorted(maps.Keys(valuesFor(p.Target(), failed, closest)))),
	).WithFix("%s", targetAdvice(failed))
}

var chartValues = map[schemas.Placement]string{schemas.PlacementManagement: "true", schemas.PlacementManaged: "false, its default"}

// otherPlacementWarning reports a patch that matches none of its agents, but would if they ran in the other place.
func (users audience) otherPlacementWarning(p *namedPatch) (finding.Finding, bool) {
	for _, a := range users {
		for i := range a.elsewhere {
			if p.MismatchOf(&a.elsewhere[i].Subject) != "" || p.MismatchOf(&a.here[0].Subject) == "" {
				continue
			}
			other := placementOf(!a.managed)
			return finding.New(finding.PatchMatchedNothing, p.cause.Place,
				"the target matches nothing with placement %s, but would with placement %s", a.placement, other,
			).WithFix("set %s: %s if Sveltos' chart has agent.managementCluster: %s; or else correct the target",
				a.settings.at("placement").Field, other, chartValues[other]), true
		}
	}
	return finding.Finding{}, false
}

// valuesFor returns the values of one target field that would match one of the objects.
func valuesFor(target patch.Target, part patch.TargetPart, objects []*offer) map[string]bool {
	if part == patch.PartLabelSelector {
		return labelsFor(target.LabelSelector, objects)
	}
	values := map[string]bool{}
	for _, o := range objects {
		value := "only the absence of an annotation"
		switch feature := o.Labels.Get(sveltos.LabelFeature); {
		case part == patch.PartGroup:
			value = fmt.Sprintf("%q", o.Group)
		case part == patch.PartVersion:
			value = o.Version
		case part == patch.PartKind:
			value = o.Kind
		case part == patch.PartNamespace:
			value = fmt.Sprintf("%q", o.Namespace)
		case part == patch.PartName && feature != "":
			value = feature + "-.*"
		case part == patch.PartName:
			value = o.Name
		}
		values[value] = true
	}
	return values
}

// labelsFor returns the objects' labels that the selector asks about, or, if they have none of those, all their keys.
func labelsFor(selector string, objects []*offer) map[string]bool {
	values := map[string]bool{}
	for _, r := range requirementsOf(selector) {
		for _, o := range objects {
			if value, has := o.Labels.Lookup(r.Key()); has && !values[r.Key()+"="+value] {
				values[r.Key()+"="+value] = true
			}
		}
	}
	if len(values) > 0 {
		return values
	}
	for _, o := range objects {
		for key := range node.Fields(o.labels) {
			values[key] = true
		}
	}
	return values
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
