package kustomize

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

// Build returns what `kustomize build` gives for a kustomization that does not list precast, and its local-config objects.
func (k *Kustomization) Build() ([]*object.Object, finding.List) {
	if k.problems.Failed() {
		return nil, k.problems
	}
	return k.gather(k.root, finishedWithLocalConfig)
}

// Render builds a kustomization that lists precast. The extra objects join the inputs of its last call. It can be called once.
func (k *Kustomization) Render(extra []*object.Object, opts render.Options) *render.Result {
	if k.problems.Failed() {
		opts.ReadFindings = slices.Concat(opts.ReadFindings, k.problems)
		return render.Run(nil, opts)
	}
	for chain := k.root.firstCall(); chain != nil; {
		out := &output{options: opts}
		var before *layer
		before, out.options.FunctionConfig = cut(chain, out)
		guards := chain[len(chain)-1].takeGuards()
		inputs, findings := k.gather(before, beforeHashes)
		if chain = k.root.firstCall(); chain == nil && (len(inputs) > 0 || !findings.Failed()) {
			inputs = append(inputs, extra...)
		}
		out.inputs, out.options.ReadFindings = inputs, slices.Concat(opts.ReadFindings, findings)
		isFinal := chain == nil && k.isFinal(out)
		if out.render(isFinal, guards); isFinal || out.result.Findings.Failed() {
			return out.result
		}
	}
	return k.finish(opts)
}

// takeGuards removes the guards that follow a cut. The library would take far longer over them than precast does over a fleet.
func (l *layer) takeGuards() (guards []*object.Object) {
	for len(l.transformers) > 0 {
		if _, isGuard := guarded(l.transformers[0]); !isGuard {
			break
		}
		guards, l.transformers = append(guards, l.transformers[0]), l.transformers[1:]
	}
	return guards
}

// isFinal reports whether kustomize would print the output of a call as it is, and nothing else.
func (k *Kustomization) isFinal(out *output) bool {
	files, outputs := k.root.contents()
	return k.root.onlyLists() && len(files) == 0 && len(outputs) == 1 && len(k.root.formerNames(out.inputs)) == 0
}

// finish builds what comes after the last call of precast.
func (k *Kustomization) finish(opts render.Options) *render.Result {
	_, outputs := k.root.contents()
	if opts.Target != "" && !slices.ContainsFunc(outputs, func(out *output) bool { return out.result.Target == opts.Target }) {
		return k.otherTarget(outputs, opts.Target)
	}
	built, findings := k.buildRest(outputs)
	if findings.Failed() && opts.Shard != "" {
		// The overlay was written for the whole fleet, and may patch an object of another shard.
		for _, out := range outputs {
			out.addOtherShards()
		}
		built, findings = k.buildRest(outputs)
	}
	result := outputs[0].result
	if !findings.Failed() {
		findings.Add(duplicates(built, k.root.file)...)
		findings.Add(danglingAfterBuild(outputs, built)...)
		findings.Add(changedAfterPrecast(outputs, built, k.root.file)...)
		result = joinResults(outputs, built, finding.Place{File: k.root.file})
	}
	if opts.AllTargets && len(result.Targets()) > 1 {
		findings.Add(k.overlayNotApplied()...)
	}
	result.AddFindings(findings)
	return result
}

// otherTarget renders a managed cluster that kustomize does not build, from the call that is given that cluster.
func (k *Kustomization) otherTarget(outputs []*output, target string) *render.Result {
	out := outputs[max(0, slices.IndexFunc(outputs, func(out *output) bool { return slices.Contains(out.result.Targets(), target) }))]
	out.render(true, nil)
	out.result.AddFindings(k.overlayNotApplied())
	return out.result
}

func (k *Kustomization) overlayNotApplied() finding.List {
	if k.root.onlyLists() {
		return nil
	}
	return finding.List{finding.New(finding.OverlayNotApplied, finding.Place{File: k.root.file},
		"what kustomize does after precast does not reach the agents that run in managed clusters")}
}

// buildRest returns the objects that kustomize prints. Where nothing is left to do but
// hashes and name references, the objects that those cannot touch bypass the library.
func (k *Kustomization) buildRest(outputs []*output) ([]*object.Object, finding.List) {
	var bypassed []*object.Object
	if k.root.onlyLists() {
		var inputs []*object.Object
		for _, out := range outputs {
			inputs = append(inputs, out.result.Inputs...)
		}
		names := k.root.formerNames(inputs)
		for _, out := range outputs {
			bypassed = append(bypassed, out.bypass(names)...)
		}
	}
	built, findings := k.gather(k.root, finished)
	return slices.DeleteFunc(append(built, bypassed...), (*object.Object).IsLocalConfig), findings
}

func duplicates(built []*object.Object, file string) finding.List {
	var findings finding.List
	seen := make(map[object.ID]bool, len(built))
	for _, o := range built {
		if seen[o.ID] {
			findings.Add(finding.New(finding.KustomizeFailed, finding.Place{File: file, Object: o.ID}, "the build holds this object twice"))
		}
		seen[o.ID] = true
	}
	return findings
}

// changedAfterPrecast reports the inputs that an overlay adds or changes after precast has run. An operator will still act on them.
func changedAfterPrecast(outputs []*output, built []*object.Object, file string) finding.List {
	given := map[string]*object.Object{}
	predicts := false
	for _, out := range outputs {
		predicts = predicts || len(out.result.Predicted()) > 0
		for _, item := range out.items {
			given[item.Annotation(tagAnnotation)] = item
		}
	}
	var names []string
	for _, o := range built {
		was := given[o.Annotation(tagAnnotation)]
		changesPatches := predicts && was != nil && o.Is("", "ConfigMap") && was.Annotation(object.NeedsHashAnnotation) == "" &&
			(was.ID != o.ID || !node.Equal(node.Get(was.Node, "data"), node.Get(o.Node, "data")))
		if changesPatches || fleet.IsCluster(o.ID) && (was == nil || was.ID != o.ID) {
			names = append(names, o.String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return finding.List{finding.New(finding.ChangedAfterPrecast, finding.Place{File: file},
		"kustomize adds, renames or changes %s after precast has run, so the agents here do not reflect that", finding.Enumerate(names))}
}

// joinResults returns one result for the calls of a build, whose manifests are the built objects.
func joinResults(outputs []*output, built []*object.Object, overlay finding.Place) *render.Result {
	reworks := make([]render.Rework, len(outputs))
	fromPrecast := map[*object.Object]bool{}
	for i, out := range outputs {
		reworks[i] = render.Rework{Result: out.result, Became: out.trace(built)}
		for _, o := range reworks[i].Became {
			fromPrecast[o] = true
		}
	}
	added := slices.DeleteFunc(slices.Clone(built), func(o *object.Object) bool { return fromPrecast[o] })
	return render.Reworked(reworks, added, overlay)
}
