package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/kube"
)

// findHandedOver finds the agents that a switch to Overrides mode has left to Sveltos. precast lets go of one
// once Sveltos holds all that it does: that changes no pod, and a field held for good could never be removed.
func (r *run) findHandedOver(context.Context) error {
	inStream, sets := map[object.ID]bool{}, new(fieldSets)
	for _, s := range r.steps {
		if s.Agent != nil {
			return nil // The mode is Deployments.
		}
		inStream[s.id] = true
	}
	isStale := map[object.ID]bool{}
	for _, s := range r.stale {
		isStale[s.id] = true
	}
	// An earlier release renders the overrides of all shards into shard 0, where this stream cannot see them.
	hasCurrentOverride := func(id object.ID, cluster *metav1.PartialObjectMetadata) bool {
		mayBeElsewhere := r.stream.Seal.Shard.Index > 0 && isPointedByRender(cluster.Annotations[object.OriginalAnnotation])
		return slices.ContainsFunc(liveOverrides(id, cluster), func(o object.ID) bool { return inStream[o] || mayBeElsewhere && !isStale[o] })
	}
	for _, s := range r.stale {
		identity, isAgent := identityOf(s.live)
		if !isAgent || s.action != Kept || s.live.Annotations[object.KeepAnnotation] == "true" || r.Spare != nil && r.Spare(s.source()) {
			continue
		}
		cluster, err := r.clusters.find(identity.Cluster)
		if err != nil {
			return err
		} else if cluster == nil || !r.stream.Seal.Shard.Holds(identity.Cluster) {
			continue
		}
		switch {
		case !inStream[identity.Cluster] && !hasCurrentOverride(identity.Cluster, cluster):
			// Its input may just be lost.
		case addsToSveltos(sets, s.live):
			s.message = identity.Cluster.String() + " still exists, and Sveltos does not set all of the agent's fields; in Overrides mode, prune again once it does"
		default:
			s.action, s.message = Detached, "Sveltos sets all of its fields now"
		}
	}
	return nil
}

// addsToSveltos reports whether the agent would lose anything but precast's marks and bookkeeping.
func addsToSveltos(sets *fieldSets, live metav1.Object) bool {
	adds := false
	sets.of(live, kube.FieldManager).Leaves().Difference(sets.of(live, kube.SveltosManager)).Iterate(func(path fieldpath.Path) {
		isMark := path.Equals(fieldpath.MakePathOrDie("metadata", "labels", partOfLabel)) || len(path) == 3 &&
			*path[0].FieldName == "metadata" && path[2].FieldName != nil && generate.IsMark(*path[2].FieldName)
		adds = adds || !isMark
	})
	return adds || !hasManager(live, kube.SveltosManager)
}

// letGoOfHandedOver applies nothing to each, on the version that was judged.
func (r *run) letGoOfHandedOver(ctx context.Context) {
	kube.Each(where(r.stale, func(s *stale) bool { return s.action == Detached }), func(s *stale) {
		nothing := body{"apiVersion": s.resource.GroupVersion().String(), "kind": s.id.Kind}
		nothing.set(s.id.Name, "metadata", "name")
		nothing.set(string(s.live.UID), "metadata", "uid")
		nothing.set(s.live.ResourceVersion, "metadata", "resourceVersion")
		_, err := r.applyBody(ctx, s.resource, s.id, nothing.json())
		if s.done = err == nil; err != nil {
			s.action, s.message = Kept, "precast could not let go of it: "+err.Error()
		}
	})
}

// warnOfLeavingOverrides is for the other direction, in which Sveltos drops the patches before precast may add them.
func (r *run) warnOfLeavingOverrides(context.Context) error {
	clusters, leaving := r.clusterSteps(), 0
	for _, s := range where(r.steps, func(s *step) bool { return s.Agent != nil && s.Live != nil }) {
		if cluster := clusters[s.Agent.Cluster]; cluster != nil && cluster.Live != nil && cluster.writes() &&
			isPointedByRender(cluster.Live.Annotations[object.OriginalAnnotation]) {
			leaving++
		}
	}
	if leaving > 0 {
		r.warn("Sveltos may restart " + finding.Plural(leaving, "agent") + " without the patches of precast's overrides; apply again once it has, to restore them")
	}
	return nil
}
