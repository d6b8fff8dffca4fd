package importer

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// Result is a finished import. If its findings hold an error, nothing of it may be written.
type Result struct {
	Pins     schemas.AdoptionSpec
	Settings schemas.RenderConfigSpec
	Findings finding.List
}

// Import returns the pins and settings for the objects of an export, and what they would still change.
func Import(objects []*object.Object) *Result {
	e := readExport(objects)
	r := &Result{Findings: e.findings}
	if !r.Findings.Failed() {
		r.Findings.Add(e.ownerWarnings()...)
		// Each is rendered on its own, so that an error in one does not hide the changes to the other.
		if e.sveltos.exists() {
			r.importSveltos(e.sveltos)
		}
		if e.rollouts.exists() {
			r.importRollouts(e.rollouts)
		}
	}
	r.Findings = r.Findings.Sorted()
	return r
}

// YAML returns the Adoption and the RenderConfig as one stream.
func (r *Result) YAML() []byte {
	return emit.Document(append(emit.Document(nil, adoption(r.Pins)), "---\n"...), config(r.Settings))
}

func (r *Result) importSveltos(s *liveSveltos) {
	r.Pins.Agents, r.Settings.Sveltos = s.pins(), s.settings(&r.Findings)
	settings, standIns := &r.Settings.Sveltos, s.standIns()
	inputs := slices.Concat(s.clusters, standIns, slices.Collect(maps.Values(s.configMaps)))
	run := func() rendering {
		return renderWith(schemas.RenderConfigSpec{Sveltos: *settings}, schemas.AdoptionSpec{Agents: r.Pins.Agents}, inputs)
	}
	rendered := run()
	settings.Agent.Image = s.imageSetting(sveltos.FeatureAgent, rendered)
	settings.DriftDetection.Image = s.imageSetting(sveltos.FeatureDrift, rendered)
	if settings.Agent.Image != "" || settings.DriftDetection.Image != "" {
		rendered = run()
	}
	if r.Findings.Add(rendered.findings...); rendered.failed {
		return
	}
	r.Findings.Add(s.strayImages(rendered)...)
	r.Findings.Add(s.changes(rendered)...)
	if len(standIns) > 0 {
		r.Findings.Add(finding.New(finding.StandInsUsed, finding.Place{},
			"the export lacks %s, whose own patches, labels and workload identity were therefore not seen", finding.Plural(len(standIns), "cluster")))
	}
}

func (r *Result) importRollouts(live *liveRollouts) {
	r.Pins.Rollouts, r.Settings.Rollouts = live.pins(), live.settings()
	inputs := slices.Clone(live.managers)
	for _, i := range live.installs {
		if i.manager == nil {
			inputs = append(inputs, i.standIn(r.Settings.Rollouts))
		}
	}
	rendered := renderWith(schemas.RenderConfigSpec{Rollouts: r.Settings.Rollouts}, schemas.AdoptionSpec{Rollouts: r.Pins.Rollouts}, inputs)
	if r.Findings.Add(rendered.findings...); rendered.failed {
		return
	}
	r.Findings.Add(live.changes(rendered)...)
	if standIns := len(inputs) - len(live.managers); standIns > 0 {
		r.Findings.Add(finding.New(finding.StandInsUsed, finding.Place{},
			"the export lacks %s, whose spec was therefore taken to match what runs", finding.Plural(standIns, schemas.KindRolloutManager)))
	}
}

// rendering is what precast would apply to the management cluster.
type rendering struct {
	objects  map[object.ID]*generate.Object
	findings finding.List
	failed   bool
}

// renderWith turns the render's errors into warnings, since the pins hold all the same.
// Its warnings are left for the user's own render to report.
func renderWith(settings schemas.RenderConfigSpec, pins schemas.AdoptionSpec, inputs []*object.Object) rendering {
	result := render.Run(append(slices.Clip(inputs), object.New(config(settings)), object.New(adoption(pins))), render.Options{})
	r := rendering{objects: map[object.ID]*generate.Object{}}
	for _, o := range result.Generated {
		if o.Target == "" {
			r.objects[o.ID] = o
		}
	}
	for _, f := range result.Findings {
		switch {
		case f.Is(sveltos.UntestedSveltosVersion):
			r.findings.Add(finding.New(finding.LiveVersionUntested, finding.Place{}, "%s", f.Message))
		case f.Severity == finding.Error:
			r.failed = true
			r.findings.Add(finding.New(finding.ImportNotCompared, f.Place, "the render fails with %s: %s", f.Code, f.Message).WithFix("%s", f.Fix))
		}
	}
	return r
}

func adoption(spec schemas.AdoptionSpec) *node.Node {
	return object.TreeOf(schemas.Adoption{TypeMeta: ownKind(schemas.KindAdoption), ObjectMeta: metav1.ObjectMeta{Name: "live"}, Spec: spec})
}

func config(spec schemas.RenderConfigSpec) *node.Node {
	return object.TreeOf(schemas.RenderConfig{TypeMeta: ownKind(schemas.KindRenderConfig), ObjectMeta: metav1.ObjectMeta{Name: "fleet"}, Spec: spec})
}

func ownKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: schemas.APIVersion, Kind: kind}
}
