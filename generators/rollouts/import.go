package rollouts

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

var importer = &generate.Importer{
	LooksFor:  "Argo Rollouts install or operator",
	Read:      readExport,
	PinErrors: []finding.Rule{rollouts.ConflictingSelectorPin},
	Wants: func(o *object.Object) bool {
		return o.Is("", "ConfigMap") || isManager(o) || isServiceMonitor(o) ||
			adopt.IsDeployment(o) && (o.Name == rollouts.Name || rollouts.OperatorContainer(o.Node) != nil)
	},
}

func (r *liveCluster) Import(into *generate.Imported, render generate.RenderFunc) {
	pins, settings := r.pins(), r.settings()
	into.Pins.Rollouts, into.Settings.Rollouts = pins, settings
	inputs := slices.Clone(r.managers)
	var deployments []*object.Object
	for _, i := range r.installs {
		if deployments = append(deployments, i.Object); i.manager == nil {
			inputs = append(inputs, i.standIn(settings))
		}
		if name := owningManager(i.Object); name != "" {
			into.Findings.Add(finding.New(finding.OwnedLiveObject, finding.At(i.Object, adopt.OwnersPath...),
				"deleting RolloutManager %s, or its CRD, deletes this install and its notification Secret, even after precast has applied them", name,
			).WithFix("stop the operator, run precast-shim adopt and then apply, run kubectl delete rolloutmanager -n %s %s --cascade=orphan, "+
				"and remove the operator without the five Rollouts CRDs in its manifests", i.Namespace, name))
		}
	}
	into.Findings.Add(adopt.OwnerWarning(deployments, schemas.KindRolloutManager)...)
	rendered := adopt.Try(render, generate.Imported{Pins: schemas.AdoptionSpec{Rollouts: pins}, Settings: schemas.RenderConfigSpec{Rollouts: settings}}, inputs)
	if into.Findings.Add(rendered.Failures...); len(rendered.Failures) > 0 {
		return
	}
	into.Findings.Add(r.changes(rendered)...)
	if standIns := len(inputs) - len(r.managers); standIns > 0 {
		into.Findings.Add(finding.New(finding.StandInsUsed, finding.Place{},
			"the export lacks %s, whose spec was therefore taken to match what runs", finding.Plural(standIns, schemas.KindRolloutManager)).
			WithFix("add rolloutmanagers to the export, if that kind is installed"))
	}
}

func (r *liveCluster) changes(rendered adopt.Trial) finding.List {
	deployments, configMaps, running := adopt.Outcomes{}, adopt.Outcomes{}, map[string]bool{}
	for _, i := range r.installs {
		running[i.Namespace] = true
		deployments.Add(adopt.Compare(i.Object, rendered.Objects[i.ID]), i.Namespace)
		if i.config != nil {
			configMaps.Add(adopt.Compare(i.config, rendered.Objects[i.config.ID]), i.Namespace)
		}
	}
	for _, m := range r.managers {
		if !running[m.Namespace] {
			deployments.Add(adopt.Created, m.Namespace)
		}
	}
	return append(deployments.Findings("Rollouts controller"), configMaps.Findings("Rollouts ConfigMap")...)
}

func (r *liveCluster) Check(in *generate.Inputs) (findings finding.List) {
	selectors, places := map[string]map[string]string{}, map[string]finding.Place{}
	for _, adoption := range in.Adoptions {
		for i, pin := range adoption.Rollouts {
			selectors[pin.Namespace], places[pin.Namespace] = pin.Selector, finding.At(adoption.Object, "spec", "rollouts", strconv.Itoa(i))
		}
	}
	for _, i := range r.installs {
		selector, place := unpinnedSelector, finding.At(i.Object, adopt.SelectorPath...)
		if pinned, isPinned := selectors[i.Namespace]; isPinned {
			selector, place = pinned, places[i.Namespace]
		}
		if delete(places, i.Namespace); !maps.Equal(selector, i.selector) {
			findings.Add(finding.New(finding.StalePin, place, "the install in %s selects %s, and the API server would refuse %s",
				i.Namespace, labels.Set(i.selector), labels.Set(selector)))
		}
	}
	for namespace, place := range places {
		findings.Add(finding.New(finding.StalePin, place, "the Rollouts install in %s is gone", namespace))
	}
	return findings
}
