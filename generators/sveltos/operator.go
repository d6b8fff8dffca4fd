package sveltos

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/schemas"
)

var operator = &generate.Operator{
	Name:    "Sveltos",
	RoleOf:  roleOf,
	Predict: predict,
	Limits:  predictionLimits,
	Caution: globalsCaution,
	Provider: func(cluster *object.Object) string {
		if cluster.Kind != schemas.KindSveltosCluster {
			return ""
		}
		return strings.ToLower(node.Text(cluster.Node, "spec", "workloadIdentity", "provider"))
	},
}

func roleOf(o *object.Object) (generate.Role, bool) {
	if o.Is("", "ConfigMap") {
		return generate.Role{IsOverride: true}, !seal.Is(o) && strings.HasPrefix(o.Annotation(object.SourceAnnotation), schemas.KindRenderConfig+"/")
	}
	role := generate.Role{Alias: o.Name, IsAgent: o.Is("apps", "Deployment")}
	if identity, isCentralized := sveltos.IdentityOf(o.Label); isCentralized && role.IsAgent {
		role.Alias, role.Identity, role.Cluster = identity.Feature, identity.Feature+" "+identity.Cluster.String(), identity.Cluster
	}
	k := kindNamed(role.Alias)
	if k == driftDetection {
		role.RestartNote = "Sveltos gives a drift agent a new override only when it next deploys that agent, so those restarts may come later."
	}
	return role, (k != nil || o.Is("", "Namespace")) && generate.TraitsOf(o.Label, o.Annotation).Retention == generate.WithCluster
}

// kindNamed returns the agent that an object belongs to by its name, or nil.
func kindNamed(name string) *kind {
	for _, k := range kinds {
		if strings.HasPrefix(name, cmp.Or(k.feature, k.name)) {
			return k
		}
	}
	return nil
}

// predict renders what Sveltos sees of a rendered side. No output holds a SveltosRelease, or an external
// ConfigMap or profile, so those come from the other side.
func predict(rendered, other generate.Side, render generate.RenderFunc) generate.Output {
	var seen []*object.Object
	present := map[object.ID]bool{}
	for _, o := range slices.Concat(rendered.Plain, rendered.Overrides) {
		if fleet.IsCluster(o.ID) || o.Is("", "ConfigMap") || isConsulted(o.ID) {
			seen, present[o.ID] = append(seen, adopt.AsInput(object.New(object.Desired(o.Node)))), true
		}
	}
	for _, o := range other.Plain {
		if isRelease(o.ID) {
			seen = append(seen, o)
		} else if !present[o.ID] && (o.External && o.Is("", "ConfigMap") || !o.IsApplied() && isConsulted(o.ID)) {
			seen = append(seen, object.New(object.WithAnnotation(o.Node, object.ExternalAnnotation, "true")))
		}
	}
	out := render(append(seen, predictionConfig(rendered, other, seen)))
	// An override may be generated again. Its name is a digest of its content, so the two are equal.
	out.Findings = slices.DeleteFunc(out.Findings, func(f finding.Finding) bool { return f.Is(finding.DuplicateObject) && f.Object.Is("", "ConfigMap") })
	return out
}

// predictionConfig describes Sveltos alone, since whatever precast adds is in the overrides already.
// The settings are the other side's, or, if that is rendered too, those of Sveltos' chart.
func predictionConfig(rendered, other generate.Side, seen []*object.Object) *object.Object {
	settings := node.Map()
	if !other.IsInputs {
		settings = node.From(schemas.SveltosSettings{Namespace: overridesNamespace(rendered, other), DriftDetection: schemas.DriftDetectionSettings{Enabled: true}})
	} else if i := slices.IndexFunc(other.Plain, func(o *object.Object) bool { return o.Is(schemas.Group, schemas.KindRenderConfig) }); i >= 0 {
		settings = node.Get(other.Plain[i].Node, "spec", "sveltos")
	}
	settings = node.With(settings, node.String(string(schemas.ModeOverrides)), "mode")
	settings = node.Without(node.Without(node.Without(settings, "azureIdentity"), "overridePolicy"), "waves")
	for _, k := range kinds {
		name := k.chartConfigMap
		if other.IsInputs {
			name = node.Text(settings, k.setting, "patchConfigMap")
		}
		settings = node.Without(node.Without(settings, k.setting, "image"), k.setting, "patchConfigMap")
		if slices.ContainsFunc(seen, func(o *object.Object) bool {
			return o.Is("", "ConfigMap") && (o.Name == name || o.Namespace+"/"+o.Name == name)
		}) {
			settings = node.With(settings, node.String(name), k.setting, "patchConfigMap")
		}
	}
	return object.New(node.With(adopt.Config(schemas.RenderConfigSpec{}), settings, "spec", "sveltos"))
}

func overridesNamespace(a, b generate.Side) string {
	if overrides := slices.Concat(a.Overrides, b.Overrides); len(overrides) > 0 {
		return overrides[0].Namespace
	}
	return sveltos.DefaultNamespace
}

// predictionLimits omits what two rendered sides cannot tell. An agent without an override gets the
// global patches, and any ConfigMap in Sveltos' namespace may be the one that holds those.
func predictionLimits(before, after generate.Side) generate.Limits {
	namespace := overridesNamespace(before, after)
	oldClusters, oldGlobals := clustersAndPossibleGlobals(before, namespace)
	newClusters, newGlobals := clustersAndPossibleGlobals(after, namespace)
	globalsChanged := !maps.EqualFunc(oldGlobals, newGlobals, node.Equal)
	return generate.Limits{
		Note: "The agents are predicted from the overrides. Rendered output shows neither Sveltos' version, registry and placement, " +
			"nor drift agents without an override. Compare the inputs to see those.",
		HiddenNote:  "The effect on agents without an override cannot be shown, since rendered output does not say which ConfigMap holds the global patches.",
		HidesChange: globalsChanged,
		Omits: func(cluster object.ID, name string) (omit, hidesChange bool) {
			k, old, current := cmp.Or(kindNamed(name), sveltosAgent), oldClusters[cluster], newClusters[cluster]
			had, has := old != nil && old.Annotation(k.overrideAnnotation) != "", current != nil && current.Annotation(k.overrideAnnotation) != ""
			if !had && !has && k == driftDetection {
				return true, false
			}
			unknown := old != nil && current != nil && (!had || !has) && (globalsChanged || had != has && len(oldGlobals) > 0)
			return unknown, unknown
		},
	}
}

func clustersAndPossibleGlobals(s generate.Side, namespace string) (clusters map[object.ID]*object.Object, data map[string]*node.Node) {
	clusters, data = map[object.ID]*object.Object{}, map[string]*node.Node{}
	for _, o := range s.Plain {
		if fleet.IsCluster(o.ID) {
			clusters[o.ID] = o
		} else if o.Is("", "ConfigMap") && o.Namespace == namespace && o.Name != sveltosAgent.chartConfigMap && o.Name != applier.chartConfigMap {
			data[o.Name] = node.Get(o.Node, "data")
		}
	}
	return clusters, data
}
