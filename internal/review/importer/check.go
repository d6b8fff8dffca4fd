package importer

import (
	"cmp"
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// KeepPins is the input filter for what Check holds against an export.
func KeepPins(o *object.Object) *object.Object {
	if o.Is(schemas.Group, schemas.KindAdoption) || o.Is(schemas.Group, schemas.KindRenderConfig) {
		return o
	}
	return nil
}

// Check holds the Adoptions and the RenderConfig against an export. An error among the findings
// means that they are stale, or, if compared is false, says why there was no comparison.
func Check(exported, pinned []*object.Object) (findings finding.List, compared bool) {
	e := readExport(exported)
	if e.isEmpty() {
		return e.findings, false
	}
	if findings = invalidPins(pinned); findings.Failed() {
		return findings, false
	}
	p := readPinned(pinned)
	findings = e.findings
	findings.Add(p.staleSelectors(e.rollouts)...)
	if p.settings.Mode != schemas.ModeOverrides { // There Sveltos alone names and versions the agents.
		findings.Add(p.staleAgents(e.sveltos)...)
		findings.Add(p.staleSettings(e.sveltos)...)
	}
	return findings.Sorted(), true
}

// invalidPins leaves the rules to the render. What that says of other inputs is beside the point, since they are not read.
func invalidPins(pinned []*object.Object) (findings finding.List) {
	if len(pinned) == 0 {
		return finding.List{finding.New(finding.NothingToCheck, finding.Place{}, "found no Adoption and no RenderConfig to check")}
	}
	for _, f := range render.Run(pinned, render.Options{}).Findings {
		if f.Is(finding.InvalidField, finding.UnknownKind, finding.DuplicateObject, finding.MultipleRenderConfigs, rollouts.ConflictingSelectorPin) {
			findings.Add(f)
		}
	}
	return findings
}

// pin is a value in an Adoption, and where it stands.
type pin[T any] struct {
	value T
	place finding.Place
}

type pinnedState struct {
	names     map[sveltos.Identity]pin[string]
	selectors map[string]pin[map[string]string]
	// config is nil if there is none.
	config   *object.Object
	settings schemas.SveltosSettings
}

// readPinned takes objects that invalidPins has passed.
func readPinned(objects []*object.Object) *pinnedState {
	p := &pinnedState{names: map[sveltos.Identity]pin[string]{}, selectors: map[string]pin[map[string]string]{}}
	for _, o := range objects {
		if o.Kind == schemas.KindRenderConfig {
			typed, _ := decode.Input[schemas.RenderConfig](o)
			p.config, p.settings = o, typed.Spec.Sveltos
			continue
		}
		typed, _ := decode.Input[schemas.Adoption](o)
		for i, entry := range typed.Spec.Agents {
			cluster, _ := fleet.ParseCluster(entry.Cluster)
			p.names[sveltos.Identity{Cluster: cluster, Feature: entry.Feature}] = pin[string]{entry.Name, finding.At(o, "spec", "agents", strconv.Itoa(i))}
		}
		for i, entry := range typed.Spec.Rollouts {
			p.selectors[entry.Namespace] = pin[map[string]string]{entry.Selector, finding.At(o, "spec", "rollouts", strconv.Itoa(i))}
		}
	}
	return p
}

func (p *pinnedState) staleAgents(s *liveSveltos) (findings finding.List) {
	gone := maps.Clone(p.names)
	for _, a := range s.agents {
		delete(gone, a.identity)
		switch pinned, isPinned := p.names[a.identity]; {
		case !isPinned && a.Name != a.identity.Name():
			findings.Add(finding.New(finding.StalePin, finding.At(a.Object),
				"the %s of %s is not pinned, and a second would break Sveltos", a.identity.Feature, a.cluster()))
		case isPinned && a.Name != pinned.value:
			findings.Add(finding.New(finding.StalePin, pinned.place,
				"the %s of %s is pinned to %s but runs as %s, and a second would break Sveltos", a.identity.Feature, a.cluster(), pinned.value, a.Name))
		}
	}
	for identity, pinned := range gone {
		findings.Add(finding.New(finding.StalePin, pinned.place, "%s has no live %s, so %s is gone", identity.Cluster, identity.Feature, pinned.value))
	}
	return findings
}

func (p *pinnedState) staleSelectors(r *liveRollouts) (findings finding.List) {
	gone := maps.Clone(p.selectors)
	for _, i := range r.installs {
		delete(gone, i.Namespace)
		pinned, isPinned := p.selectors[i.Namespace]
		if !isPinned {
			pinned = pin[map[string]string]{defaultSelector, finding.At(i.Object, selectorPath...)}
		}
		if !maps.Equal(pinned.value, i.selector) {
			findings.Add(finding.New(finding.StalePin, pinned.place, "the install in %s selects %s, and the API server would refuse %s",
				i.Namespace, labels.Set(i.selector), labels.Set(pinned.value)))
		}
	}
	for namespace, pinned := range gone {
		findings.Add(finding.New(finding.StalePin, pinned.place, "the Rollouts install in %s is gone", namespace))
	}
	return findings
}

func (p *pinnedState) staleSettings(s *liveSveltos) (findings finding.List) {
	check := func(name, set, live string) {
		if p.config != nil && live != "" && live != set {
			findings.Add(finding.New(finding.StaleSetting, finding.At(p.config, "spec", "sveltos", name),
				"is %s, but that of the live Sveltos is %s", set, live).WithFix("set %s: %s", name, live))
		}
	}
	check("version", cmp.Or(p.settings.Version, sveltos.DefaultVersion), s.version)
	check("namespace", cmp.Or(p.settings.Namespace, sveltos.DefaultNamespace), s.namespace)
	return findings
}
