package render

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/seal"
)

// selection is which share of the objects is asked for, and how it is sealed.
type selection struct {
	// Target is the cluster that was asked for, or "" for the management cluster.
	Target      string
	targetPlace finding.Place
	shard       fleet.Shard
	// set is nil for output that is not sealed.
	set    *seal.Seal
	config *object.Object
}

func newSelection(in *generate.Inputs, opts Options, findings *finding.List) selection {
	s := selection{Target: cmp.Or(opts.Target, in.Settings.Target), config: in.Config}
	s.targetPlace = placeOfOption(in, "target", opts.Target)
	if _, ok := fleet.ParseCluster(s.Target); !ok && s.Target != "" {
		findings.Add(finding.New(finding.InvalidField, s.targetPlace, "%q does not name a cluster", s.Target).WithFix("write %s", fleet.ClusterForms))
	}
	var err error
	if s.shard, err = fleet.ParseShard(cmp.Or(opts.Shard, in.Settings.Shard)); err != nil {
		findings.Add(finding.New(finding.InvalidField, placeOfOption(in, "shard", opts.Shard), "%v", err))
	}
	if name, namespace, isSealed := in.Set(); isSealed {
		s.set = &seal.Seal{Set: name, Namespace: namespace, Shard: s.shard}
		if problems := validation.IsDNS1123Subdomain(s.set.Name()); len(problems) > 0 {
			findings.Add(finding.New(finding.InvalidField, in.Setting("set", "name"), "%q cannot name a ConfigMap", s.set.Name()).
				WithFix("use lower-case letters, digits, and inner hyphens and dots"))
		}
		if problems := validation.IsDNS1123Label(s.set.Namespace); len(problems) > 0 {
			findings.Add(finding.New(finding.InvalidField, in.Setting("set", "namespace"), "%q is not a valid namespace", s.set.Namespace).
				WithFix("use at most 63 lower-case letters, digits and inner hyphens"))
		}
	}
	return s
}

func placeOfOption(in *generate.Inputs, name, option string) finding.Place {
	if option != "" {
		return finding.Place{Field: name}
	}
	return in.Setting(name)
}

// Targets returns the management cluster, as "", and then each cluster of the shard that has objects of its own.
func (r *Result) Targets() []string {
	targets := []string{""}
	for _, o := range r.Generated {
		if r.writes(o) {
			targets = append(targets, o.Target)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// Config returns the RenderConfig with the host's settings laid over it, or nil if there is none.
func (r *Result) Config() *object.Object { return r.config }

// Shard returns the shard that was asked for.
func (r *Result) Shard() fleet.Shard { return r.shard }

func (r *Result) inShard(o *generate.Object) bool {
	return r.shard.Holds(cmp.Or(o.NamedBy, o.Source.ID))
}

// Predicted returns the objects of the shard that an operator will build: those of the target, if one was asked for.
func (r *Result) Predicted() []*generate.Object {
	return slices.DeleteFunc(slices.Clone(r.Generated), func(o *generate.Object) bool {
		return !o.Predicted || !r.inShard(o) || r.Target != "" && o.Target != r.Target
	})
}

func (r *Result) writes(o *generate.Object) bool { return !o.Predicted && r.inShard(o) }

// targetFindings refuse a target that would render as nothing, and point out the targets that are left out.
func (r *Result) targetFindings(inputs []*object.Object, opts Options) finding.List {
	managed := r.Targets()[1:]
	switch {
	case r.Target == "" && len(managed) > 0 && !opts.AllTargets:
		return finding.List{finding.New(finding.ManagedClusterObjects, finding.Place{},
			"this is the management cluster's output, without the agents that run in %s", finding.Enumerate(managed))}
	case r.Target == "" || slices.Contains(managed, r.Target):
		return nil
	}
	cluster, _ := fleet.ParseCluster(r.Target)
	unknown := func(reason string) finding.Finding {
		return finding.New(finding.UnknownTarget, r.targetPlace, "%s %s", r.Target, reason)
	}
	isInput, closest := object.IDs(inputs)[cluster], text.Closest(r.Target, managed)
	switch {
	case !isInput && closest != "":
		return finding.List{unknown("is not among the inputs").WithFix("did you mean %s?", closest)}
	case !isInput:
		return finding.List{unknown("is not among the inputs")}
	case !r.shard.Holds(cluster):
		return finding.List{unknown("is in shard " + r.shard.Of(cluster).String()).WithFix("render that shard, or none")}
	}
	if predicted := r.Predicted(); len(predicted) > 0 {
		return finding.List{unknown("gets its agents from " + predicted[0].Operator).WithFix("render the management cluster, which holds its overrides")}
	}
	return finding.List{unknown("has its agents in the management cluster")}
}

// collisions reports inputs that would be applied under the name of a generated object.
func (r *Result) collisions(inputs []*object.Object) finding.List {
	applied := map[object.ID]*object.Object{}
	for _, o := range inputs {
		if (o.External || !isLocal(o)) && !fleet.IsCluster(o.ID) {
			applied[o.ID] = o
		}
	}
	var findings finding.List
	for _, o := range r.Generated {
		if o.Target != "" || o.Predicted {
			continue
		}
		if twin := applied[o.ID]; twin != nil {
			findings.Add(finding.New(finding.DuplicateObject, finding.At(twin), "is also generated, for %s", o.Source).
				WithFix("remove it from the inputs, and change the generated one in a Patch with target: {kind: %s, name: %s}", o.Kind, o.Name))
		}
		if r.set != nil && o.ID == r.sealID() {
			applied[o.ID] = o.Source
		}
	}
	if r.set != nil && applied[r.sealID()] != nil {
		findings.Add(finding.New(finding.DuplicateObject, finding.At(r.config, "spec", "set"), "the seal would replace %s", r.sealID()).
			WithFix("give the set another name"))
	}
	return findings
}

func (s *selection) sealID() object.ID {
	return object.ID{Kind: "ConfigMap", Namespace: s.set.Namespace, Name: s.set.Name()}
}
