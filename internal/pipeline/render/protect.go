package render

import (
	"slices"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// protectsClusters reads inputs.protectClusters. Auto protects wherever a cluster can leave
// a tool's inventory without the user meaning to delete it.
func protectsClusters(in *generate.Inputs, opts Options, findings *finding.List) bool {
	switch when := in.Settings.Inputs.ProtectClusters; when {
	case schemas.Always, schemas.Never:
		return when == schemas.Always && !opts.Live
	case schemas.Auto, "":
	default:
		findings.Add(finding.New(finding.InvalidField, in.Setting("inputs", "protectClusters"), "%q is not one of Auto, Always, Never", when).
			WithFix("%s", text.OneOf(string(when), []string{string(schemas.Auto), string(schemas.Always), string(schemas.Never)})))
	}
	isDelegated := func(kind object.ID) bool { return registry.IsDelegated(kind, in.Settings) }
	return !opts.Live && (opts.HostPrunes || !in.Shard.IsWhole() || slices.ContainsFunc(fleet.ClusterKinds, isDelegated))
}

// protection says which inputs get keep marks. The zero value protects no cluster.
type protection struct {
	protecting bool
	// vital are the objects whose deletion would take a cluster with it.
	vital map[object.ID]bool
}

func newProtection(inputs []*object.Object) protection {
	p := protection{protecting: true, vital: map[object.ID]bool{}}
	for _, o := range inputs {
		if fleet.IsCluster(o.ID) && o.IsInCluster() {
			for _, id := range fleet.Vital(o) {
				p.vital[id] = true
			}
		}
	}
	return p
}

func (p protection) protects(o *object.Object) bool {
	return (p.protecting && (fleet.IsCluster(o.ID) || p.vital[o.ID]) || registry.IsAlwaysKept(o.ID)) && o.IsApplied()
}

// protected returns an input with the keep marks, if it is to have them.
func (r *Result) protected(o *object.Object) *object.Object {
	if !r.protects(o) {
		return o
	}
	return o.WithNode(keep.Protect(o.Node))
}
