package render

import (
	"maps"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// byKustomization is the cause of what an overlay does to precast's output.
const byKustomization generate.CauseKind = "kustomization"

// Rework is a render whose output kustomize went on to change.
type Rework struct {
	*Result
	// Became holds what became of each object of the render's target. One that is missing was removed.
	Became map[object.ID]*object.Object
}

// reworked is the final output of a build, by target.
type reworked map[string][]object.Manifest

// Reworked returns the result of a whole kustomize build: its renders as an overlay left them, and the objects that it added.
func Reworked(reworks []Rework, added []*object.Object, overlay finding.Place) *Result {
	first := reworks[0].Result
	whole := &Result{selection: first.selection, generatedOnly: first.generatedOnly, reworked: reworked{}}
	for _, r := range reworks {
		added = append(added, r.revealed()...)
	}
	slices.SortFunc(added, compareInputs)
	whole.judging = joinJudging(reworks, added)
	marks := newMarkKeeper(reworks, added)
	for _, o := range added {
		if whole.Inputs = append(whole.Inputs, o); !whole.generatedOnly && whole.shard.Holds(o.ID) {
			whole.reworked[whole.Target] = append(whole.reworked[whole.Target], manifestOf(marks.check(nil, o)))
		}
	}
	for _, r := range reworks {
		byTarget := r.ByTarget()
		for _, m := range byTarget[r.Target] {
			if o := r.Became[m.ID]; o != nil {
				whole.reworked[whole.Target] = append(whole.reworked[whole.Target], manifestOf(marks.check(m.Build(), o)))
			}
		}
		delete(byTarget, r.Target)
		maps.Copy(whole.reworked, byTarget)
		whole.Inputs, whole.Generated = append(whole.Inputs, r.inputs()...), append(whole.Generated, r.generated(overlay)...)
		whole.Edits, whole.Patches = append(whole.Edits, r.Edits...), append(whole.Patches, r.Patches...)
		whole.AddFindings(r.Findings)
	}
	whole.AddFindings(marks.findings(overlay))
	whole.reworked[whole.Target] = slices.Clip(whole.reworked[whole.Target]) // An empty target still has its entry.
	slices.SortStableFunc(whole.Inputs, compareInputs)
	slices.SortStableFunc(whole.Generated, compareGenerated)
	return whole
}

func manifestOf(o *object.Object) object.Manifest {
	return object.Manifest{ID: o.ID, Build: func() *node.Node { return object.Desired(o.Node) }}
}

// revealed returns the inputs that were local-config until the overlay changed that.
func (r Rework) revealed() []*object.Object {
	var revealed []*object.Object
	for _, o := range r.Inputs {
		if final := r.Became[o.ID]; final != nil && r.HandBack(o).IsLocalConfig() {
			revealed = append(revealed, final)
		}
	}
	return revealed
}

// inputs returns the inputs as they are written. A renamed cluster stays as it was read, since its agents are known by that name.
func (r Rework) inputs() []*object.Object {
	inputs := slices.Clone(r.Inputs)
	for i, o := range inputs {
		if final := r.Became[o.ID]; final != nil && (final.ID == o.ID || !fleet.IsCluster(o.ID)) {
			inputs[i] = final
		}
	}
	return inputs
}

func (r Rework) generated(overlay finding.Place) []*generate.Object {
	var generated []*generate.Object
	for _, o := range r.Generated {
		if o.Target != r.Target || !r.writes(o) {
			generated = append(generated, o)
		} else if final := r.Became[o.ID]; final != nil {
			generated = append(generated, afterOverlay(o, manifestOf(final), overlay))
		}
	}
	return generated
}

// afterOverlay returns a generated object as it is written, with the overlay as the last step of its history.
func afterOverlay(o *generate.Object, final object.Manifest, overlay finding.Place) *generate.Object {
	changed := o.WithBuild(final.Build)
	changed.ID = final.ID
	changed.History = func() []generate.Step {
		steps := []generate.Step{{Cause: generate.Cause{Kind: generate.ByInput, Name: o.Source.String(), Place: finding.At(o.Source)}, Node: o.Build()}}
		if o.History != nil {
			steps = o.History()
		}
		return append(steps,
			generate.Step{Cause: generate.Cause{Kind: generate.ByMark, Name: "of precast"}, Node: o.Marked().Build()},
			generate.Step{Cause: generate.Cause{Kind: byKustomization, Name: "after precast", Place: overlay}, Node: final.Build()})
	}
	return changed
}

// AddFindings adds what was found after the render, except what the settings ignore.
func (r *Result) AddFindings(findings finding.List) {
	for _, f := range findings {
		isIgnored := r.config != nil && slices.ContainsFunc(node.Items(node.Get(r.config.Node, "spec", "ignore")),
			func(code *node.Node) bool { return node.Text(code) == string(f.Code) })
		if f.Severity == finding.Error || !isIgnored {
			r.Findings.Add(f)
		}
	}
	r.Findings = r.Findings.Sorted()
}
