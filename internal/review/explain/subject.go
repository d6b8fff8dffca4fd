package explain

import (
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/pipeline/undo"
)

// subject is an object that can be explained: a generated one, or an input.
type subject struct {
	object.ID
	generated *generate.Object
	input     *object.Object
}

func (s subject) target() string {
	if s.generated == nil {
		return ""
	}
	return s.generated.Target
}

func (s subject) outcomes() []generate.Outcome {
	if s.generated == nil || s.generated.Outcomes == nil {
		return nil
	}
	return s.generated.Outcomes()
}

var markCause = generate.Cause{Kind: generate.ByMark, Name: "of precast"}

// steps returns the object's history up to what is written, marks included.
func (s subject) steps(result *render.Result) []generate.Step {
	o := s.generated
	if o == nil {
		return editSteps(result, s.input)
	}
	steps := []generate.Step{{Cause: inputCause(o.Source), Node: o.Build()}}
	if o.History != nil {
		steps = o.History()
	}
	if o.Predicted {
		return steps
	}
	return append(steps, generate.Step{Cause: markCause, Node: o.Mark(o.Build())})
}

func inputCause(o *object.Object) generate.Cause {
	return generate.Cause{Kind: generate.ByInput, Name: o.String(), Place: finding.At(o)}
}

func editSteps(result *render.Result, edited *object.Object) []generate.Step {
	written, _ := undo.Restore(edited) // The render has reported a damaged record.
	current := object.Desired(written.Node)
	steps := []generate.Step{{Cause: inputCause(written), Node: current}}
	for _, edit := range result.Edits {
		if edit.Object != edited.ID {
			continue
		}
		current = edit.Change().Apply(current)
		step := generate.Step{Cause: markCause, Node: current}
		if wrote := undo.Resolve(current, edit.Path); wrote != nil && edit.Value != nil {
			step.Wrote = []node.Path{wrote}
		}
		if edit.Cause != nil {
			step.Cause = edit.Cause()
		}
		steps = append(steps, step)
	}
	return append(steps, generate.Step{Cause: markCause, Node: object.Desired(edited.Node)})
}

func selectSubjects(result *render.Result, q Query) ([]subject, error) {
	all := make([]subject, 0, len(result.Generated)+len(result.Inputs))
	for _, o := range result.Generated {
		all = append(all, subject{ID: o.ID, generated: o})
	}
	for i, o := range result.Inputs {
		if o.Name != "" && (i == 0 || result.Inputs[i-1].ID != o.ID) {
			all = append(all, subject{ID: o.ID, input: o})
		}
	}
	if q.Target != "" {
		if err := checkTarget(all, q.Target); err != nil {
			return nil, err
		}
	}
	switch {
	case q.Cluster != "":
		return ofCluster(result, all, q)
	case q.Target != "":
		all = where(all, func(s subject) bool { return s.target() == q.Target })
	}
	if q.Object != "" {
		return named(all, q.Object)
	}
	return all, nil
}

func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func isCluster(s subject) bool { return s.input != nil && fleet.IsCluster(s.ID) }

func checkTarget(all []subject, target string) error {
	if slices.ContainsFunc(all, func(s subject) bool { return s.target() == target }) {
		return nil
	}
	clusters := where(all, isCluster)
	if slices.ContainsFunc(clusters, func(s subject) bool { return s.String() == target }) {
		return fmt.Errorf("%s has no objects of its own; use --cluster %[1]s for its agents in the management cluster", target)
	}
	return notFound("cluster", target, clusters)
}

// spellings are the ways to name an object, the fullest first.
func spellings(id object.ID) []string {
	if fleet.IsCluster(id) {
		return []string{id.String(), id.Kind + "/" + id.Name, id.Namespace + "/" + id.Name, id.Name}
	}
	return []string{id.String(), id.Kind + "/" + id.Name}
}

// matches takes the kind in any case, and with its group as kubectl prints it.
func matches(id object.ID, reference string) bool {
	kind, rest, _ := strings.Cut(reference, "/")
	return (rest == id.Name || rest == id.Namespace+"/"+id.Name) &&
		(strings.EqualFold(kind, id.Kind) || strings.EqualFold(kind, id.Kind+"."+id.Group))
}

func named(all []subject, reference string) ([]subject, error) {
	found := where(all, func(s subject) bool { return matches(s.ID, reference) })
	if len(found) == 0 {
		return nil, notFound("object", reference, all)
	}
	if central := where(found, func(s subject) bool { return s.target() == "" }); len(central) > 0 {
		found = central
	}
	if slices.ContainsFunc(found, func(s subject) bool { return s.ID != found[0].ID }) {
		return nil, ambiguous(reference, found)
	}
	var targets []string
	for _, s := range found {
		targets = append(targets, s.target())
	}
	if targets = slices.Compact(targets); len(targets) > 1 {
		return nil, fmt.Errorf("%s is in %s; add --target with one of %s", found[0].ID, finding.Plural(len(targets), "cluster"), finding.Enumerate(targets))
	}
	return found, nil
}

// ofCluster returns a cluster's Deployments and their companions, and then its edits and what those refer to.
func ofCluster(result *render.Result, all []subject, q Query) ([]subject, error) {
	clusters := where(all, isCluster)
	found := where(clusters, func(s subject) bool {
		return matches(s.ID, q.Cluster) || slices.Contains(spellings(s.ID), q.Cluster)
	})
	if len(found) == 0 {
		return nil, notFound("cluster", q.Cluster, clusters)
	} else if len(found) > 1 {
		return nil, ambiguous(q.Cluster, found)
	}
	cluster := found[0]
	if q.Target != "" && q.Target != cluster.String() {
		return nil, fmt.Errorf("%s has no objects in the target %s", cluster.ID, q.Target)
	}
	own := where(all, func(s subject) bool { return s.generated != nil && s.generated.Source.ID == cluster.ID })
	subjects := slices.Concat(
		where(own, func(s subject) bool { return s.generated.IdentityLabels != nil }),
		where(own, func(s subject) bool { return s.generated.IdentityLabels == nil }))
	edits := where(result.Edits, func(e generate.Edit) bool { return e.Object == cluster.ID })
	if len(edits) > 0 || len(subjects) == 0 {
		subjects = append(subjects, cluster)
	}
	return append(subjects, where(all, func(s subject) bool {
		return s.generated != nil && slices.ContainsFunc(edits, func(e generate.Edit) bool { return e.Refers == s.ID })
	})...), nil
}

func namesOf(subjects []subject) []string {
	names := make([]string, len(subjects))
	for i, s := range subjects {
		names[i] = s.String()
	}
	return slices.Compact(names)
}

func ambiguous(reference string, found []subject) error {
	return fmt.Errorf("%q is ambiguous; write one of %s", reference, finding.Enumerate(namesOf(found)))
}

func notFound(noun, reference string, all []subject) error {
	missing := fmt.Sprintf("there is no %s %q", noun, reference)
	kind, _, _ := strings.Cut(reference, "/")
	name := reference[strings.LastIndex(reference, "/")+1:]
	ofKind := where(all, func(s subject) bool { return strings.EqualFold(s.Kind, kind) })
	var candidates []string
	meant := map[string]subject{}
	for _, s := range slices.Backward(all) {
		for _, spelling := range spellings(s.ID) {
			candidates, meant[spelling] = append(candidates, spelling), s
		}
	}
	if closest := text.Closest(reference, candidates); closest != "" {
		return fmt.Errorf("%s; did you mean %s?", missing, meant[closest].ID)
	}
	pool := all
	if len(ofKind) > 0 {
		pool = ofKind
	}
	if alike := where(pool, func(s subject) bool { return name != "" && strings.HasPrefix(s.Name, name) }); len(alike) > 0 {
		return fmt.Errorf("%s; did you mean %s?", missing, finding.Enumerate(namesOf(alike)))
	}
	if len(pool) == 0 {
		return fmt.Errorf("%s, nor any other", missing)
	}
	return fmt.Errorf("%s; did you mean one of %s?", missing, finding.Enumerate(namesOf(pool)))
}
