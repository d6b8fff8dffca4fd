package sveltos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// sharing knows an override by its source, since the user chooses how its name starts.
func sharing(id object.ID, source string) apply.Sharing {
	if id.Is("", "ConfigMap") && strings.HasPrefix(source, schemas.KindRenderConfig+"/") {
		return apply.ByContent
	}
	return apply.Exclusive
}

var referenceKeys = []string{sveltos.AgentOverrideAnnotation, sveltos.DriftOverrideAnnotation, sveltos.ApplierOverrideAnnotation}

// referencedOverrides returns the ConfigMaps that a cluster's annotations point to.
func referencedOverrides(cluster object.ID, annotation func(key string) string) (configMaps []object.ID) {
	for _, key := range referenceKeys {
		if id := referencedOverride(cluster, annotation(key)); id.Name != "" {
			configMaps = append(configMaps, id)
		}
	}
	return configMaps
}

// referencedOverride reads the value of one such annotation. The name is empty if it points to nothing.
func referencedOverride(cluster object.ID, reference string) object.ID {
	namespace, name, hasSlash := strings.Cut(reference, "/")
	if !hasSlash {
		namespace, name = "", namespace
	}
	return object.ID{Kind: "ConfigMap", Namespace: cmp.Or(namespace, cluster.Namespace), Name: name}
}

func annotationPath(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}

func liveOverrides(cluster object.ID, live *kube.Meta) []object.ID {
	return referencedOverrides(cluster, func(key string) string { return live.Annotations[key] })
}

// isRepointed reports, from a cluster's precast.dev/original, whether a render and not the user has set one of its references.
func isRepointed(original string) bool {
	return slices.ContainsFunc(referenceKeys, func(key string) bool { return strings.Contains(original, `"`+key+`"`) })
}

// keepUsedOverrides keeps each override that a cluster points to, once the stream's clusters are applied.
func keepUsedOverrides(c *apply.ChangeSet) {
	overrides := apply.Where(c.Deletions(), func(r *apply.Removal) bool { return sharing(r.ID, r.Source) == apply.ByContent })
	if len(overrides) == 0 {
		return
	}
	clusters, forbidden := apply.Ask(c, apply.Clusters{})
	if forbidden != nil {
		c.Abort(fmt.Errorf("looking for the clusters that use an override: %w", forbidden))
	}
	firstUser := map[object.ID]object.ID{}
	for id, live := range clusters {
		used := liveOverrides(id, live)
		if s := c.Step(id); s != nil && s.Pending() {
			used = referencedOverrides(id, s.Annotation)
		}
		for _, configMap := range used {
			if first, known := firstUser[configMap]; !known || object.Compare(id, first) < 0 {
				firstUser[configMap] = id
			}
		}
	}
	for _, r := range overrides {
		if user, isUsed := firstUser[r.ID]; isUsed {
			r.Keep("%s points to it", user)
		}
	}
}

// checkUnsealed refuses a stream without a seal if the clusters' overrides show that it is unrendered, or the start of a sealed one.
func checkUnsealed(c *apply.ChangeSet) {
	if !c.Stream.IsUnverified() {
		return
	}
	var losing []*apply.Step
	var truncated error
	for _, s := range apply.Where(c.Steps, func(s *apply.Step) bool { return fleet.IsCluster(s.ID) }) {
		used, wanted := appliedOverrides(c, s), referencedOverrides(s.ID, s.Annotation)
		if slices.ContainsFunc(used, func(id object.ID) bool { return !slices.Contains(wanted, id) }) {
			losing = append(losing, s)
		}
		if isRepointed(s.Annotation(object.OriginalAnnotation)) {
			used = append(used, wanted...)
		}
		for _, id := range apply.Where(used, func(id object.ID) bool { return c.Step(id) == nil && !c.TakeOver }) {
			if found, _ := apply.Ask(c, apply.Find{ID: id}); found.One() != nil && found.One().Annotations[record.SetAnnotation] != "" {
				truncated = cmp.Or(truncated, apply.Truncated(s.ID, "uses an override of the set "+found.One().Annotations[record.SetAnnotation]))
			}
		}
	}
	if len(losing) > 0 && !slices.ContainsFunc(c.Steps, comesFromRender) {
		c.Abort(fmt.Errorf("nothing in the stream comes from a render, and %s would lose the override that precast applied; nothing was written: "+
			"%s; if this is that output, set spec.set in the RenderConfig, which seals it", apply.Names(losing), apply.RenderFirst))
	}
	c.Abort(truncated)
}

func comesFromRender(s *apply.Step) bool {
	return s.Source != "" || s.Annotation(object.OriginalAnnotation) != "" || s.Annotation(keep.ProtectedAnnotation) != ""
}

// appliedOverrides returns the overrides that a cluster points to because precast has applied a render.
// References that precast-shim run has patched are not among them, since an apply does not remove those.
func appliedOverrides(c *apply.ChangeSet, cluster *apply.Step) []object.ID {
	if cluster.Live == nil || !isRepointed(cluster.Live.Annotations[object.OriginalAnnotation]) {
		return nil
	}
	ours := c.Fields.Applied(cluster.Live, kube.FieldManager)
	return referencedOverrides(cluster.ID, func(key string) string {
		if !ours.Has(annotationPath(key)) {
			return ""
		}
		return cluster.Live.Annotations[key]
	})
}

// detachAgents finds the agents that a switch to Overrides mode has left to Sveltos. precast releases one once
// Sveltos owns all of its fields too: that changes no pod, and a field that precast kept could never be removed.
func detachAgents(c *apply.ChangeSet) {
	if len(agentSteps(c.Steps)) > 0 {
		return // The mode is Deployments.
	}
	isStale := map[object.ID]bool{}
	for _, r := range c.Removals {
		isStale[r.ID] = true
	}
	for _, r := range c.Removals {
		identity, isAgent := liveIdentity(r.Live)
		if !isAgent || r.Reason != report.ClusterExists {
			continue
		}
		cluster := c.Cluster(identity.Cluster)
		// An earlier release renders the overrides of all shards into shard 0, where this stream cannot see them.
		isCurrent := func(id object.ID) bool {
			return c.Step(id) != nil || !isStale[id] && c.Stream.Seal.Shard.Index > 0 && isRepointed(cluster.Annotations[object.OriginalAnnotation])
		}
		switch {
		case cluster == nil:
		case c.Step(identity.Cluster) == nil && !slices.ContainsFunc(liveOverrides(identity.Cluster, cluster), isCurrent): // Its input may just be lost.
		case addsToSveltos(&c.Fields, r.Live):
			r.Keep("%s still exists, and Sveltos does not set all of the agent's fields; in Overrides mode, prune again once it does", identity.Cluster)
		default:
			r.Outcome = apply.Outcome{Action: apply.Detached, Message: "Sveltos sets all of its fields now"}
		}
	}
}

// addsToSveltos reports whether the agent would lose anything but precast's marks and bookkeeping.
func addsToSveltos(fields *ownership.Cache, live *kube.Meta) (adds bool) {
	fields.Applied(live, kube.FieldManager).Leaves().Difference(fields.Applied(live, sveltos.FieldManager)).Iterate(func(path fieldpath.Path) {
		isKey := len(path) == 3 && *path[0].FieldName == "metadata" && path[2].FieldName != nil
		adds = adds || !isKey || *path[2].FieldName != record.PartOfLabel && !generate.IsMark(*path[2].FieldName)
	})
	return adds || !ownership.HasManager(live, sveltos.FieldManager)
}

// takeOverClusters has an apply own the references that precast-shim run has patched, if the stream decides the cluster's
// agents and does not merely register it. It warns of a switch to Deployments mode, in which Sveltos drops the patches first.
func takeOverClusters(c *apply.ChangeSet) {
	for _, s := range c.Steps {
		s.ReclaimsUpdates = s.ReclaimsUpdates || fleet.IsCluster(s.ID) && isRepointed(s.Annotation(object.OriginalAnnotation))
	}
	restarts := 0
	for _, agent := range agentSteps(c.Steps) {
		if cluster := c.Step(renderedIdentity(agent.Item).Cluster); cluster != nil && cluster.Live != nil {
			if cluster.ReclaimsUpdates = true; agent.Live != nil && cluster.Pending() && isRepointed(cluster.Live.Annotations[object.OriginalAnnotation]) {
				restarts++
			}
		}
	}
	if restarts > 0 {
		c.Warn("Sveltos may restart %s without the patches of precast's overrides; apply again once it has, to restore them", finding.Plural(restarts, "agent"))
	}
}
