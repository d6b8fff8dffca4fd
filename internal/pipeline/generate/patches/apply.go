package patches

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/identity"
	"precast.dev/precast/internal/pipeline/patch"
)

// Subject is an object that is about to get the Patches.
type Subject struct {
	// Source is the input that it is generated for.
	Source *object.Object
	// Unpatched is the object before any patch, and Current after those of its generator. A target must match both.
	Unpatched, Current *node.Node
	IdentityLabels     []string
}

// Apply returns the patched object, and a result for each Patch that matches.
// One that fails is skipped, so that one run reports them all.
func Apply(all []*generate.UserPatch, s Subject) (*node.Node, []generate.PatchResult) {
	var results []generate.PatchResult
	for _, p := range all {
		if Selects(p, s.Source) && p.Mismatch(s.Unpatched) == "" && p.Mismatch(s.Current) == "" {
			var result generate.PatchResult
			s.Current, result = s.apply(p)
			results = append(results, result)
		}
	}
	return s.Current, results
}

// Selects reports whether a Patch's clusterSelector admits the objects that are generated for an input.
func Selects(p *generate.UserPatch, source *object.Object) bool {
	return p.Clusters == nil || fleet.IsCluster(source.ID) && p.Clusters.Matches(object.Labels{Node: node.Get(source.Node, "metadata", "labels")})
}

// identityError is a change of a field by which the object is found.
type identityError struct{ error }

func (s Subject) apply(p *generate.UserPatch) (*node.Node, generate.PatchResult) {
	result := generate.PatchResult{Of: p}
	var data *node.Node
	if p.HasSlots() {
		data = templateData(s.Source)
	}
	var err error
	if result.Filled, err = p.Fill(data); err != nil {
		result.Err = withMissingKeyAdvice(err, s.Source)
		return s.Current, result
	}
	patched, err := result.Filled.Apply(s.Current, s.Current)
	if err != nil {
		result.Err = err
		return s.Current, result
	}
	if err := errors.Join(identity.Check(s.Current, patched, s.IdentityLabels), checkMarks(s.Current, patched)); err != nil {
		result.Err = identityError{err}
		return s.Current, result
	}
	if result.Changed = !node.Equal(s.Current, patched); !result.Changed {
		return s.Current, result
	}
	return patched, result
}

// checkMarks refuses a change of precast's own labels and annotations, which tell the applier where an object goes and when to delete it.
func checkMarks(before, after *node.Node) error {
	for _, field := range []string{"labels", "annotations"} {
		old, current := node.Get(before, "metadata", field), node.Get(after, "metadata", field)
		for _, marks := range []*node.Node{old, current} {
			for key := range node.Fields(marks) {
				if strings.HasPrefix(key, object.KeyPrefix) && key != object.LeaveAnnotation && !node.Equal(node.Get(old, key), node.Get(current, key)) {
					return fmt.Errorf("it changes %s", node.Path{"metadata", field, key})
				}
			}
		}
	}
	return nil
}

const clusterKey = "Cluster"

// templateData has the cluster without what a server or a host writes, so that files and a live cluster give the same result.
func templateData(source *object.Object) *node.Node {
	if !fleet.IsCluster(source.ID) {
		return node.Map()
	}
	cluster := object.Desired(source.Node)
	for _, field := range []string{"labels", "annotations"} {
		if node.IsNull(node.Get(cluster, "metadata", field)) {
			cluster = node.With(cluster, node.Map(), "metadata", field) // An error then names the key that was asked for.
		}
	}
	return node.Map(node.String(clusterKey), cluster)
}

func withMissingKeyAdvice(err error, source *object.Object) error {
	missing, ok := errors.AsType[*patch.MissingKeyError](err)
	if !ok {
		return err
	}
	advised := &patch.Error{Message: missing.Error(), Line: missing.Line}
	switch {
	case missing.Key == clusterKey && !fleet.IsCluster(source.ID):
		advised.Message = missing.Template + " reads .Cluster, and the object is not generated for a cluster"
		advised.Fix = "set spec.clusterSelector, or narrow spec.target to the clusters' objects"
	case !strings.Contains(missing.Template, "."+clusterKey):
		advised.Fix = `start with .Cluster, as in {{ .Cluster.metadata.name }}; write a literal {{ as {{ "{{" }}`
	case slices.Contains([]string{"status", "uid", "resourceVersion", "generation", "creationTimestamp"}, missing.Key):
		advised.Fix = "read a label, an annotation or the spec: .Cluster has nothing that the server writes"
	case strings.Contains(missing.Template, "."+missing.Key+"."):
		advised.Fix = fmt.Sprintf(`set %s in those clusters, or leave them out with spec.clusterSelector; `+
			`read a key with dots as {{ index .Cluster.metadata.labels "a.b/c" }}`, missing.Key)
	case strings.Contains(missing.Template, ".labels"):
		advised.Fix = fmt.Sprintf("label those clusters, or add %q to spec.clusterSelector, which selects the clusters that have the label", missing.Key)
	default:
		advised.Fix = fmt.Sprintf("set %s in those clusters, or leave them out with spec.clusterSelector", missing.Key)
	}
	return advised
}

// Objects returns the objects, with the Patches applied to each that is still Unpatched.
// A predicted object is left alone: only its generator can make the operator build it differently.
func Objects(in *generate.Inputs, objects []*generate.Object) []*generate.Object {
	isDue := func(o *generate.Object) bool { return o.Patching == generate.Unpatched && !o.Predicted }
	if len(in.Patches) == 0 || !slices.ContainsFunc(objects, isDue) {
		return objects
	}
	return parallel.Map(objects, func(o *generate.Object) *generate.Object {
		if !isDue(o) {
			return o
		}
		return patchObject(in.Patches, o)
	})
}

func patchObject(all []*generate.UserPatch, o *generate.Object) *generate.Object {
	current := o.Build()
	_, results := Apply(all, Subject{Source: o.Source, Unpatched: current, Current: current, IdentityLabels: o.IdentityLabels})
	patched := new(*o)
	for _, r := range results {
		if r.Changed {
			current, _ = r.Filled.Apply(current, current) // It has just applied.
			patched = patched.WithSteps(generate.Step{Cause: r.Of.Cause, Node: current})
		}
	}
	patched.Patching, patched.PatchResults = generate.Patched, results
	return patched
}
