package patches

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
)

// Report adds to a finished output the findings about the Patches, and what explain needs to show them.
func Report(in *generate.Inputs, out *generate.Output) {
	sources := sourcesAmong(in.Objects)
	if len(sources) == 0 {
		return
	}
	out.Patches = append(out.Patches, func() []generate.Patch { return inventory(sources, in.Patches) })
	patched := slices.DeleteFunc(slices.Clone(out.Objects), func(o *generate.Object) bool { return o.Patching != generate.Patched })
	if !out.Findings.Failed() { // A generator with an error may have left out the objects that would match.
		out.Findings.Add(unmatched(in, patched)...)
	}
	out.Findings.Add(failures(patched)...)
	for _, o := range patched {
		own := o.Outcomes
		o.Outcomes = func() (outcomes []generate.Outcome) {
			if own != nil {
				outcomes = own()
			}
			subject := patch.SubjectOf(o.Build())
			for _, p := range in.Patches {
				outcomes = append(outcomes, outcomeOf(p, o, &subject))
			}
			return outcomes
		}
	}
}

func inventory(sources []*object.Object, valid []*generate.UserPatch) (all []generate.Patch) {
	for _, o := range sources {
		all = append(all, generate.Patch{Cause: causeOf(o), Invalid: !slices.ContainsFunc(valid, func(p *generate.UserPatch) bool { return p.Source == o })})
	}
	return all
}

func failureOf(r generate.PatchResult, prefix string) finding.Finding {
	if _, ok := errors.AsType[identityError](r.Err); ok {
		return Finding(finding.PatchChangedIdentity, r.Of.Cause.Place, prefix, r.Err)
	}
	return Finding(finding.PatchFailed, r.Of.Cause.Place, prefix, r.Err)
}

// failures has one finding for each way in which a Patch fails on a kind of object, however many objects that is.
func failures(objects []*generate.Object) (findings finding.List) {
	type site struct {
		place     finding.Place
		code      finding.Code
		kind, fix string
	}
	var sites []site
	first, sources := map[site]generate.PatchResult{}, map[site][]string{}
	for _, o := range objects {
		for _, r := range o.PatchResults {
			if r.Err == nil {
				continue
			}
			f := failureOf(r, "")
			at := site{f.Place, f.Code, o.Kind, f.Fix}
			if sources[at] == nil {
				sites, first[at] = append(sites, at), r
			}
			sources[at] = append(sources[at], o.Source.String())
		}
	}
	for _, at := range sites {
		names := slices.Compact(slices.Sorted(slices.Values(sources[at])))
		findings.Add(failureOf(first[at], fmt.Sprintf("fails on the %s of %s: ", at.kind, finding.Enumerate(names))))
	}
	return findings
}

func unmatched(in *generate.Inputs, objects []*generate.Object) (findings finding.List) {
	matched := map[*generate.UserPatch]bool{}
	for _, o := range objects {
		for _, r := range o.PatchResults {
			matched[r.Of] = true
		}
	}
	subjects := sync.OnceValue(func() []patch.Subject {
		return parallel.Map(objects, func(o *generate.Object) patch.Subject { return patch.SubjectOf(o.Build()) })
	})
	for _, p := range in.Patches {
		if !matched[p] {
			findings.Add(matchedNothing(p, objects, subjects(), in.Objects))
		}
	}
	return findings
}

// matchedNothing gives the reason of the object that comes nearest.
func matchedNothing(p *generate.UserPatch, objects []*generate.Object, subjects []patch.Subject, inputs []*object.Object) finding.Finding {
	if len(objects) == 0 {
		return finding.New(finding.PatchMatchedNothing, finding.At(p.Source), "no object is generated").WithFix("add the inputs that it is for, or remove it")
	}
	nearest, rank := objects[0], 0
	for i, o := range objects {
		if other := nearness(p, o, &subjects[i]); other > rank {
			nearest, rank = o, other
		}
	}
	reason := whyUnmatched(p, nearest)
	f := finding.New(finding.PatchMatchedNothing, finding.At(p.Source, "spec", "target"),
		"matches nothing; the nearest is the %s of %s: %s", nearest.Kind, nearest.Source, reason.Message)
	if reason.Part == generate.PartClusterSelector {
		f.Place = finding.At(p.Source, "spec", "clusterSelector")
		return f.WithFix("select on the labels of the cluster objects, or remove the Patch")
	}
	if key := clusterLabelIn(p.Target().LabelSelector, nearest, inputs); key != "" {
		return f.WithFix("%s is a label of the clusters, not of their objects: move it to spec.clusterSelector", key)
	}
	return f
}

func clusterLabelIn(selector string, o *generate.Object, inputs []*object.Object) string {
	requirements, _ := labels.ParseToRequirements(selector) // It compiled with the patch.
	for _, r := range requirements {
		has := func(n *node.Node) bool { return node.Get(n, "metadata", "labels", r.Key()) != nil }
		if !has(o.Build()) && slices.ContainsFunc(inputs, func(input *object.Object) bool { return fleet.IsCluster(input.ID) && has(input.Node) }) {
			return r.Key()
		}
	}
	return ""
}

func outcomeOf(p *generate.UserPatch, o *generate.Object, subject *patch.Subject) generate.Outcome {
	outcome := generate.Outcome{Cause: &p.Cause, Fate: generate.Applied}
	switch i := slices.IndexFunc(o.PatchResults, func(r generate.PatchResult) bool { return r.Of == p }); {
	case i < 0:
		outcome.Fate, outcome.Why = generate.Unmatched, func() generate.Reason { return whyUnmatched(p, o) }
		outcome.Nearness = nearness(p, o, subject)
	case o.PatchResults[i].Err != nil:
		outcome.Fate, outcome.Why = generate.Failed, func() generate.Reason { return generate.Reason{Message: failureOf(o.PatchResults[i], "").Message} }
	default:
		return outcome
	}
	outcome.Otherwise = func() (generate.Step, bool) {
		after, result := Subject{Source: o.Source, Current: o.Build(), IdentityLabels: o.IdentityLabels}.apply(p)
		return generate.Step{Cause: p.Cause, Node: after}, result.Err == nil
	}
	return outcome
}

// nearness ranks an object that only the clusterSelector excludes above all others.
func nearness(p *generate.UserPatch, o *generate.Object, subject *patch.Subject) int {
	switch rank := p.Nearness(subject); {
	case p.MismatchOf(subject) != "":
		return rank
	case Selects(p, o.Source): // Its annotationSelector failed before other patches changed the object.
		return rank - 2
	case fleet.IsCluster(o.Source.ID):
		return rank + patch.SelectorNearness(p.Clusters, object.Labels{Node: node.Get(o.Source.Node, "metadata", "labels")})
	default:
		return rank
	}
}

func whyUnmatched(p *generate.UserPatch, o *generate.Object) generate.Reason {
	if n := o.Build(); p.Mismatch(n) != "" {
		return Mismatch(p.Patch, n)
	}
	if Selects(p, o.Source) {
		return generate.Reason{Part: string(patch.PartAnnotationSelector), Message: "the target matches only once other patches have changed the object"}
	}
	r := generate.Reason{Part: generate.PartClusterSelector, Wanted: node.Text(p.Source.Node, "spec", "clusterSelector")}
	if !fleet.IsCluster(o.Source.ID) {
		r.Message = "clusterSelector is set, but the object is not generated for a cluster"
		return r
	}
	r.Found = unmet(r.Wanted, o.Source, "label")
	r.Message = fmt.Sprintf("clusterSelector is %q, but the cluster has %s", r.Wanted, r.Found)
	return r
}
