package diff

import (
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

func (it *item) isOverride() bool { return it.override }

// predictAgents gives a rendered side in Overrides mode the agents that Sveltos would build from it.
// It reports whether there are agents to show the overrides' effect on.
func (r *Report) predictAgents(before, after *side) bool {
	before.noticeOverrides(after)
	after.noticeOverrides(before)
	for _, sides := range [][2]*side{{before, after}, {after, before}} {
		s, other := sides[0], sides[1]
		if s.Form != Rendered || !s.overrides {
			continue
		}
		s.isStream = false // This mode writes nothing for other targets.
		if obstacle := s.predict(other); obstacle != "" {
			r.AgentsUnknown, r.Notes = true, nil
			r.note("The effect on the agents cannot be shown: the %s side is rendered in Overrides mode, and %s. Compare the inputs instead.", s.role, obstacle)
			dropAgents(before, after, func(*item) bool { return true })
			return false
		}
		if other.Form == Inputs {
			local := clustersWhere(other.plain, func(o *object.Object) bool { return !o.IsApplied() })
			dropAgents(before, after, func(it *item) bool { return local[it.cluster] }) // No rendered side holds those.
			r.note("The %s side's agents are predicted from its overrides, for the Sveltos install that the %s side describes.", s.role, other.role)
		} else if s == after || !after.overrides {
			r.keepCertainAgents(before, after)
		}
	}
	return true
}

// noticeOverrides recognises the output of a fleet in which no cluster needs an override.
func (s *side) noticeOverrides(other *side) {
	if s.Form == Rendered && !slices.ContainsFunc(s.items, (*item).isAgent) {
		s.overrides = s.overrides || other.overrides || !s.isStream && slices.ContainsFunc(s.plain, isCluster)
	}
}

func isCluster(o *object.Object) bool { return fleet.IsCluster(o.ID) }

// dropAgents leaves agents out of both sides, with all that is generated beside them.
func dropAgents(before, after *side, unwanted func(*item) bool) {
	for _, s := range []*side{before, after} {
		s.items = slices.DeleteFunc(s.items, func(it *item) bool { return it.isForCluster() && unwanted(it) })
	}
}

// predict adds the side's agents, or says what prevents it.
func (s *side) predict(other *side) (obstacle string) {
	switch {
	case len(s.plain) == 0:
		return "holds no clusters"
	case other.Form == Rendered && slices.ContainsFunc(other.items, func(it *item) bool { return it.isAgent() && !it.predicted }):
		return "does not say which Sveltos builds them"
	}
	seen := s.seenBySveltos(other)
	result := render.Run(append(seen, installConfig(s, other, seen)), render.Options{AllTargets: true})
	if errs := slices.DeleteFunc(slices.Clone(result.Findings), isNoObstacle); len(errs) > 0 {
		first := errs.Sorted()[0]
		return finding.Printable(fmt.Sprintf("predicting from it gives %s, beginning with %s: %s: %s",
			finding.Plural(len(errs), "error"), first.Code, first.Subject(), first.Message))
	}
	s.items = append(s.items, predictedItems(result)...)
	return ""
}

// isNoObstacle also holds for an override that the prediction generates again: its name is a digest, so the two are equal.
func isNoObstacle(f finding.Finding) bool {
	return f.Severity != finding.Error || f.Is(finding.DuplicateObject) && f.Object.Is("", "ConfigMap")
}

func (it *item) isDrift() bool { return strings.HasPrefix(it.agentName(), sveltos.FeatureDrift) }

func clustersWhere(objects []*object.Object, holds func(*object.Object) bool) map[object.ID]bool {
	clusters := map[object.ID]bool{}
	for _, o := range objects {
		if isCluster(o) && holds(o) {
			clusters[o.ID] = true
		}
	}
	return clusters
}

// seenBySveltos returns the clusters and ConfigMaps, without the marks by which a render would undo its own work.
// No output holds an external ConfigMap, so those come from the other side's inputs.
func (s *side) seenBySveltos(other *side) []*object.Object {
	var objects []*object.Object
	for _, o := range other.plain {
		if o.External && o.Is("", "ConfigMap") && !slices.ContainsFunc(s.plain, func(own *object.Object) bool { return own.ID == o.ID }) {
			objects = append(objects, object.New(object.WithAnnotation(o.Node, object.ExternalAnnotation, "true")))
		}
	}
	for _, it := range s.items {
		if fleet.IsCluster(it.ID) || it.Is("", "ConfigMap") {
			objects = append(objects, object.New(object.WithoutAnnotations(it.tree(), func(key string) bool {
				return key == object.OriginalAnnotation || key == object.SourceAnnotation
			})))
		}
	}
	return objects
}

// installConfig returns settings that describe Sveltos alone: whatever precast adds is in the overrides already.
func installConfig(s, other *side, seen []*object.Object) *object.Object {
	install := chartInstall(sveltosNamespace(s, other))
	if other.Form == Inputs {
		install = node.Map()
		if i := slices.IndexFunc(other.plain, func(o *object.Object) bool { return o.Is(schemas.Group, schemas.KindRenderConfig) }); i >= 0 {
			install = node.Get(other.plain[i].Node, "spec", "sveltos")
		}
	}
	install = node.With(install, node.String(string(schemas.ModeOverrides)), "mode")
	install = node.Without(node.Without(install, "azureIdentity"), "overridePolicy")
	for _, workload := range []string{"agent", "driftDetection", "applier"} {
		install = node.Without(install, workload, "image")
		name := node.Text(install, workload, "patchConfigMap")
		if !slices.ContainsFunc(seen, func(o *object.Object) bool {
			return o.Is("", "ConfigMap") && (o.Name == name || o.Namespace+"/"+o.Name == name)
		}) {
			install = node.Without(install, workload, "patchConfigMap")
		}
	}
	config := node.StringMap(map[string]string{"apiVersion": schemas.APIVersion, "kind": schemas.KindRenderConfig})
	return object.New(node.With(node.With(config, node.String("predicted"), "metadata", "name"), install, "spec", "sveltos"))
}

var pointerPaths = []string{
	annotationPath(sveltos.AgentOverrideAnnotation), annotationPath(sveltos.DriftOverrideAnnotation), annotationPath(sveltos.ApplierOverrideAnnotation),
}

func annotationPath(key string) string { return node.Path{"metadata", "annotations", key}.String() }

// overrideRefs holds NAMESPACE/NAME of each override whose effect is shown on the agents. It is nil where none is.
type overrideRefs map[string]bool

func overridesAmong(items ...[]*item) overrideRefs {
	refs := overrideRefs{}
	for _, it := range slices.Concat(items...) {
		if it.isOverride() {
			refs[it.Namespace+"/"+it.Name] = true
		}
	}
	return refs
}

// isRepointing reports whether a change of a cluster only follows from a change of its agents.
func (refs overrideRefs) isRepointing(c delta.Change) bool {
	return c.Path == annotationPath(object.OriginalAnnotation) ||
		slices.Contains(pointerPaths, c.Path) && (refs[node.Text(c.Old)] || refs[node.Text(c.New)])
}

func (r *Report) noteLateDrift(changed []*outcome) {
	if slices.ContainsFunc(changed, func(o *outcome) bool {
		return o.consequence == Restart && o.after.predicted && o.after.isDrift()
	}) {
		r.note("Sveltos gives a drift agent a new override only when it next deploys that agent, so those restarts may come later.")
	}
}
