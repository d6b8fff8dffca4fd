package render

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// judging is what a render keeps for Judge.
type judging struct {
	in   generate.Inputs
	opts Options
	// earlier are the objects that an earlier pass generated, as they came in.
	earlier []*object.Object
}

func newJudging(in *generate.Inputs, objects []*object.Object, opts Options) *judging {
	if !opts.Judging {
		return nil
	}
	return &judging{*in, opts, slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return !registry.IsGenerated(o) })}
}

// joinJudging lets the policies of every call in a kustomize build, and of the overlay, judge the whole of it.
func joinJudging(reworks []Rework, added []*object.Object) *judging {
	if reworks[0].judging == nil {
		return nil
	}
	whole := *reworks[len(reworks)-1].judging
	whole.in.Objects, whole.earlier = slices.Clone(added), nil
	for _, r := range reworks {
		whole.in.Objects, whole.earlier = append(whole.in.Objects, r.judging.in.Objects...), append(whole.earlier, r.judging.earlier...)
	}
	slices.SortFunc(whole.in.Objects, compareInputs)
	whole.in.Objects = slices.CompactFunc(whole.in.Objects, func(a, b *object.Object) bool { return a.ID == b.ID })
	return &whole
}

// Judge has the policies judge the result of a render with Options.Judging: what was generated and, if withInputs is set,
// the inputs that reach a cluster. The settings ignore and strict apply to what they find.
func (r *Result) Judge(withInputs bool) generate.Judgement {
	in, subjects := &r.judging.in, r.subjects(withInputs)
	var all generate.Judgement
	for _, d := range registry.Definitions {
		if d.Judge != nil {
			judgement := d.Judge(in, subjects)
			all.Plugins, all.Findings = append(all.Plugins, judgement.Plugins...), append(all.Findings, judgement.Findings...)
		}
	}
	if !r.Findings.Failed() && !r.judging.opts.AllowEmpty {
		all.Findings.Add(nothingJudged(all.Plugins)...)
	}
	for _, p := range all.Plugins {
		if len(p.Verdicts) == 0 && p.Skipped == "" {
			all.Findings.Add(finding.New(finding.PluginJudgedNothing, p.Place, "%s judged no object", p.Name))
		}
		for i := range p.Verdicts {
			p.Verdicts[i].Violations = r.judging.adjusted(p.Verdicts[i].Violations)
		}
	}
	all.Findings = withSeverities(all.Findings, in, r.judging.opts)
	return all
}

func (j *judging) adjusted(violations []generate.Violation) (kept []generate.Violation) {
	for _, v := range violations {
		for _, f := range withSeverities(finding.List{v.Finding}, &j.in, j.opts) {
			v.Finding = f
			kept = append(kept, v)
		}
	}
	return kept
}

// nothingJudged keeps a wrong path, or an export that failed, from passing as a clean result.
func nothingJudged(plugins []generate.PluginVerdicts) finding.List {
	switch {
	case len(plugins) == 0:
		return finding.List{finding.New(finding.NothingJudged, finding.Place{}, "there is no policy with a plugin among the inputs")}
	case !slices.ContainsFunc(plugins, func(p generate.PluginVerdicts) bool { return len(p.Verdicts) > 0 }):
		return finding.List{finding.New(finding.NothingJudged, finding.Place{}, "no plugin judged any object")}
	}
	return nil
}

func (r *Result) subjects(withInputs bool) []*generate.Object {
	subjects := slices.DeleteFunc(slices.Clone(r.Generated), func(o *generate.Object) bool {
		return !r.inShard(o) || r.Target != "" && o.Target != r.Target
	})
	if !withInputs || r.Target != "" {
		return subjects
	}
	// An earlier pass's object is stale if it was generated again, unless it is what runs in a cluster.
	again := object.IDs(r.Generated)
	earlier := slices.DeleteFunc(slices.Clone(r.judging.earlier), func(o *object.Object) bool { return again[o.ID] && !o.IsLive() })
	inputs := slices.Concat(unwrapped(r.Inputs), earlier)
	slices.SortFunc(inputs, compareInputs)
	for _, o := range slices.CompactFunc(inputs, func(a, b *object.Object) bool { return a.ID == b.ID && a.Name != "" }) {
		if o.IsManifest() && r.shard.Holds(o.ID) {
			subjects = append(subjects, &generate.Object{ID: o.ID, Source: o, Build: func() *node.Node { return o.Node }})
		}
	}
	return subjects
}
