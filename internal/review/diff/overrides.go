package diff

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
)

// predictAgents gives a rendered side that holds an operator's overrides the agents that the operator would build from it.
// It reports whether there are agents to show the overrides' effect on.
func (r *Report) predictAgents(op *generate.Operator, before, after *side) bool {
	before.detectOverrides(op, after)
	after.detectOverrides(op, before)
	drop := func(unwanted func(*item) bool) {
		for _, s := range []*side{before, after} {
			s.items = slices.DeleteFunc(s.items, func(it *item) bool { return it.operator == op.Name && !it.IsOverride && unwanted(it) })
		}
	}
	for _, sides := range [][2]*side{{before, after}, {after, before}} {
		s, other := sides[0], sides[1]
		if s.Form != Rendered || !s.usesOverrides(op) {
			continue
		}
		if s.isStream && !other.isStream {
			r.dropTargets(other, s, func(it *item) bool { return it.target != "" && it.operator != op.Name })
		}
		s.isStream = false // The prediction covers every target.
		if obstacle := s.predict(op, other); obstacle != "" {
			r.AgentsUnknown, r.Notes = true, nil
			r.note("The effect on the agents cannot be shown: the %s side is rendered in Overrides mode, and %s. Compare the inputs instead.", s.role, obstacle)
			drop(func(*item) bool { return true })
			return false
		}
		if other.Form == Inputs {
			unwritten := map[object.ID]bool{} // No rendered side holds these clusters.
			for _, o := range other.plain {
				unwritten[o.ID] = !o.IsApplied()
			}
			drop(func(it *item) bool { return unwritten[it.cluster] })
			r.note("The %s side's agents are predicted from its overrides, for the %s install that the %s side describes.", s.role, op.Name, other.role)
		} else if s == after || !after.usesOverrides(op) {
			limits := op.Limits(before.viewFor(op), after.viewFor(op))
			drop(func(it *item) bool {
				omit, hidesChange := limits.Omits(it.cluster, it.Alias)
				limits.HidesChange = limits.HidesChange || hidesChange
				return omit
			})
			if r.note("%s", limits.Note); limits.HidesChange {
				r.AgentsUnknown = true
				r.note("%s", limits.HiddenNote)
			}
		}
	}
	return true
}

// detectOverrides recognises the output of a fleet in Overrides mode in which no cluster needs an override.
func (s *side) detectOverrides(op *generate.Operator, other *side) {
	isCluster := func(o *object.Object) bool { return fleet.IsCluster(o.ID) }
	if s.Form == Rendered && !s.holdsAgents(op) && !s.usesOverrides(op) && (other.usesOverrides(op) || !s.isStream && slices.ContainsFunc(s.plain, isCluster)) {
		s.overrides[op.Name] = nil
	}
}

func (s *side) holdsAgents(op *generate.Operator) bool {
	return slices.ContainsFunc(s.items, func(it *item) bool { return it.operator == op.Name && it.IsAgent && !it.predicted })
}

// predict adds the side's agents, or says what prevents it.
func (s *side) predict(op *generate.Operator, other *side) (obstacle string) {
	switch {
	case len(s.plain) == 0:
		return "holds no clusters"
	case other.Form == Rendered && other.holdsAgents(op):
		return "does not say which " + op.Name + " builds them"
	}
	out := op.Predict(s.viewFor(op), other.viewFor(op), render.ForHook)
	if errs := slices.DeleteFunc(out.Findings, func(f finding.Finding) bool { return f.Severity != finding.Error }); len(errs) > 0 {
		first := errs.Sorted()[0]
		return finding.Printable(fmt.Sprintf("predicting from it gives %s, beginning with %s: %s: %s",
			finding.Plural(len(errs), "error"), first.Code, first.Subject(), first.Message))
	}
	predicted := slices.DeleteFunc(out.Objects, func(o *generate.Object) bool { return !o.Predicted || o.Operator != op.Name })
	s.items = append(s.items, parallel.Map(predicted, predictedItem)...)
	return ""
}

func (s *side) usesOverrides(op *generate.Operator) bool {
	_, uses := s.overrides[op.Name]
	return uses
}

func (s *side) viewFor(op *generate.Operator) generate.Side {
	return generate.Side{IsInputs: s.Form == Inputs, Plain: s.plain, Overrides: s.overrides[op.Name]}
}

// overrideRefs holds NAMESPACE/NAME of each override whose effect is shown on the agents. It is nil if no agents can be shown.
type overrideRefs map[string]bool

// predictAll predicts for every operator, and returns the overrides that the agents account for.
func (r *Report) predictAll(before, after *side) (refs overrideRefs) {
	shown := map[string]bool{}
	for op := range registry.Operators {
		if op.Caution != nil {
			if caution := op.Caution(before.viewFor(op), after.viewFor(op)); caution != "" {
				r.note("%s", caution)
			}
		}
		if shown[op.Name] = r.predictAgents(op, before, after); shown[op.Name] {
			refs = overrideRefs{}
		}
	}
	for _, it := range slices.Concat(before.items, after.items) {
		if it.IsOverride && shown[it.operator] {
			refs[it.Namespace+"/"+it.Name] = true
		}
	}
	return refs
}

// isRepointing reports whether a change of a cluster only follows from a change of its overrides.
func (refs overrideRefs) isRepointing(cluster object.ID, c delta.Change) bool {
	isAt := func(key string) bool { return c.Path == node.Path{"metadata", "annotations", key}.String() }
	return isAt(object.OriginalAnnotation) ||
		(refs[node.Text(c.Old)] || refs[node.Text(c.New)]) && slices.ContainsFunc(registry.KindOf(cluster).References, isAt)
}
