package apply

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/kube"
)

// Each shard has a record of its own, and a change of the shard count leaves members in the wrong one.
// A run therefore looks at the records of the whole set, and decides just those members that its own
// stream would hold if they were still wanted. No shard has to wait for another.

// homeOf returns the shard, of as many as own has, whose stream holds what is generated for a source.
func homeOf(own fleet.Shard, source string) fleet.Shard {
	cluster, _ := fleet.ParseCluster(source) // Any other source is in shard 0.
	return own.Of(cluster)
}

// decides reports whether a member is unwanted if the stream of the shard own lacks it.
func decides(own fleet.Shard, m member) bool {
	if !m.isOverride() {
		return homeOf(own, m.source()) == own
	}
	// Each shard writes overrides under names of its own. No stream will ask for those of a shard that is gone.
	return own.IsWhole() || m.holder.IsWhole() || m.holder.Index >= own.Count || m.holder.Index == own.Index
}

// isRenamedOverride reports whether the stream of the shard own stands for an override that it knows under another name.
func isRenamedOverride(own fleet.Shard, m member) bool {
	return m.isOverride() && m.holder.Count != own.Count && decides(own, m)
}

// shard returns the shard that last wrote the record.
func (rec *record) shard() fleet.Shard {
	shard, _ := fleet.ParseShard(rec.field("data", "shard")) // A damaged value counts as no shard, so any prune cleans up.
	return shard
}

// readSiblings finds the set's other records, whatever shard count wrote them.
func (r *run) readSiblings(ctx context.Context) error {
	own := r.stream.Seal
	var found []*unstructured.Unstructured
	err := r.client.List(ctx, kube.ConfigMaps, own.Namespace, metav1.ListOptions{LabelSelector: seal.Label}, func(live *unstructured.Unstructured) {
		found = append(found, live)
	})
	if apierrors.IsForbidden(err) {
		found, err = r.recordsByName(ctx)
	}
	if err != nil {
		return fmt.Errorf("looking for the records of the set's other shards: %w", err)
	}
	for _, live := range found {
		sibling := newRecord(own, live.GetName())
		sibling.live = live
		// A seal that another tool has applied is no record.
		if sibling.name == r.record.name || sibling.field("data", "set") != own.Set || sibling.annotation(formatAnnotation) == "" {
			continue
		}
		if err := sibling.check(); err != nil {
			return err
		}
		r.siblings = append(r.siblings, sibling)
	}
	return nil
}

// recordsByName is for a user who may not list. It tries each index up to the highest count that a record mentions.
func (r *run) recordsByName(ctx context.Context) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	for index, count := -1, max(1, r.stream.Seal.Shard.Count); index < count; index++ {
		candidate := seal.Seal{Set: r.stream.Seal.Set}
		if index >= 0 {
			candidate.Shard = fleet.Shard{Index: index, Count: count}
		}
		live, err := r.client.Get(ctx, kube.ConfigMaps, r.record.name.Namespace, candidate.Name())
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		} else if live != nil {
			found, count = append(found, live), max(count, (&record{live: live}).shard().Count)
		}
	}
	return found, nil
}

// outdatedRecords returns the set's records that another shard count wrote.
func (r *run) outdatedRecords() []*record {
	return where(r.siblings, func(rec *record) bool { return rec.shard().Count != r.stream.Seal.Shard.Count })
}

// removeEmptyRecords deletes the outdated records that have no members left, and returns their names.
// It looks at the cluster afresh, so that the last of several concurrent shards sees what the others took.
func (r *run) removeEmptyRecords(ctx context.Context) (removed []object.ID) {
	for _, rec := range r.outdatedRecords() {
		switch isRemoved, err := r.removeIfEmpty(ctx, rec); {
		case apierrors.IsConflict(err): // Its own shard has just begun a run.
		case err != nil:
			r.warn(fmt.Sprintf("the record %s of an earlier shard count could not be removed: %v", rec.name, err))
		case isRemoved:
			removed = append(removed, rec.name)
		}
	}
	return removed
}

// removeIfEmpty needs no lock: a run writes its record before any member, and the deletion is guarded by resourceVersion.
func (r *run) removeIfEmpty(ctx context.Context, rec *record) (bool, error) {
	if err := rec.read(ctx, r.client); err != nil || rec.live == nil || rec.shard().Count == r.stream.Seal.Shard.Count {
		return false, err
	}
	if members, err := r.membersOf(ctx, rec); err != nil || len(members) > 0 {
		return false, err
	}
	if inUse, err := r.isInUse(ctx, rec); err != nil || inUse {
		return false, err
	}
	return true, r.client.Delete(ctx, kube.ConfigMaps, rec.live)
}

// isInUse tells a lock that is being renewed from one that a killed run has left.
func (r *run) isInUse(ctx context.Context, rec *record) (bool, error) {
	if rec.annotation(lockAnnotation) == "" || rec.holder().isDead() {
		return false, nil
	}
	for start := time.Now(); time.Since(start) <= lease; {
		if err := kube.Sleep(ctx, pollInterval); err != nil {
			return false, err
		}
		live, err := r.client.GetMetadata(ctx, kube.ConfigMaps, rec.name.Namespace, rec.name.Name)
		if err != nil || live == nil || live.ResourceVersion != rec.live.GetResourceVersion() {
			return true, err
		}
	}
	return false, nil
}
