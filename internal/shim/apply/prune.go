package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// prune deletes stage by stage, in the reverse order of applying. Time has passed since the plan, and
// a deletion may fail or meet a changed object, so the protections are checked again before each round.
func (x *Executor) prune(ctx context.Context) error {
	clear(x.Answers)
	done := x.counter("deleting", len(x.Deletions()))
	for len(x.Deletions()) > 0 && ctx.Err() == nil {
		if slices.ContainsFunc(x.Deletions(), func(r *Removal) bool { return r.attempts > 0 }) {
			clear(x.Answers) // An object has changed since they were read.
		}
		if err := x.revise(ctx, (*ChangeSet).protectAfterWrites); err != nil {
			return err
		}
		pending := x.Deletions()
		kube.Each(Where(pending, func(r *Removal) bool { return r.Stage() == pending[0].Stage() }), func(r *Removal) {
			if x.remove(ctx, r); r.done || !r.Deletes() {
				done()
			}
		})
	}
	kube.Each(Where(x.Removals, func(r *Removal) bool { return r.Action == Detached }), func(r *Removal) { x.release(ctx, r) })
	x.unshareAll(ctx)
	return context.Cause(ctx)
}

// protectAfterWrites also keeps what an object that failed to apply may have been meant to replace, and what that depends on.
func (c *ChangeSet) protectAfterWrites() {
	c.protect()
	failed := map[string]bool{}
	for _, s := range Where(c.Steps, (*Step).HasFailed) {
		failed[s.Traits.FailureGroup] = true
	}
	for _, r := range c.Deletions() {
		if (failed[r.Traits.FailureGroup] || len(failed) > 0 && !c.Isolate) && !r.CausesFailures {
			r.Keep("nothing is pruned after a failure")
		}
	}
	c.protect()
}

// mostAttempts bounds the tries on an object that others keep changing.
const mostAttempts = 5

// recordWrite records the result of a write that was guarded by resourceVersion. After a conflict it reads the object again.
func (x *Executor) recordWrite(ctx context.Context, r *Removal, err error) {
	if r.attempts++; apierrors.IsConflict(err) && r.attempts < mostAttempts {
		var current *kube.Meta
		if current, err = x.Client.GetMetadata(ctx, r.Resource, r.Namespace, r.Name); err == nil && current != nil {
			r.Live = current
			return
		}
	}
	if r.done = err == nil || apierrors.IsNotFound(err); !r.done {
		r.Fail("%v", err)
	}
}

// remove deletes the version that was checked. An object that has changed stays pending for the next round.
func (x *Executor) remove(ctx context.Context, r *Removal) {
	owner := r.Live.Labels[record.PartOfLabel]
	if x.recordWrite(ctx, r, x.delete(ctx, r.Resource, r.Live)); !record.IsGenerated(r.Live) || r.Live.Labels[record.PartOfLabel] != owner {
		r.Keep("it has left the set")
	}
}

// release gives up precast's fields with an empty apply, guarded by resourceVersion.
func (x *Executor) release(ctx context.Context, r *Removal) {
	empty := kube.Body{
		"apiVersion": r.Resource.GroupVersion().String(), "kind": r.Kind,
		"metadata": map[string]any{"name": r.Name, "uid": r.Live.UID, "resourceVersion": r.Live.ResourceVersion},
	}
	_, err := x.Client.Apply(ctx, r.Resource, r.ID, empty.JSON(), x.ForceConflicts)
	if r.done = err == nil; err != nil {
		r.Keep("precast could not release its fields: %v", err)
	}
}

func (x *Executor) unshares(r *Removal) bool { return r.Reason == report.Shared && x.Record != nil }

// unshareAll takes the set's labels off what other sets still use. It is guarded by
// resourceVersion, so that of two sets that leave at once, one stays to delete the object.
func (x *Executor) unshareAll(ctx context.Context) {
	kube.Each(Where(x.Removals, x.unshares), func(r *Removal) {
		for !r.done && r.Action == Kept {
			if !x.Record.IsUsedByOthers(r.Live) {
				r.Keep("the other sets stopped using it during this run; run again")
				return
			}
			meta := r.Live.ObjectMeta.DeepCopy()
			if meta.Labels[record.PartOfLabel] == x.Record.RecordOf(r.Live) {
				delete(meta.Labels, record.PartOfLabel)
				delete(meta.Annotations, record.SetAnnotation)
				ForgetApplied(meta)
			}
			delete(meta.Labels, x.Record.ShareLabel())
			if x.recordWrite(ctx, r, x.Client.EditMetadata(ctx, r.Resource, r.Live.ObjectMeta, *meta, false)); r.Action == Failed {
				r.Fail("it could not be left to the other sets that use it: %s", r.Message)
			}
		}
	})
}

// delete is the only way in which a run deletes a member, and needs the lock.
func (x *Executor) delete(ctx context.Context, resource kube.Resource, seen *kube.Meta) error {
	if x.Record != nil && !x.Record.HoldsLock() {
		return record.ErrLockLost
	}
	return x.Client.Delete(ctx, resource, seen)
}

// deleteAndWait returns once the object that was seen is gone.
func (x *Executor) deleteAndWait(ctx context.Context, resource kube.Resource, seen *kube.Meta) error {
	for deadline := time.Now().Add(x.Timeout); ; {
		current, err := x.Client.GetMetadata(ctx, resource, seen.Namespace, seen.Name)
		switch {
		case err != nil || current == nil || current.UID != seen.UID:
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("it is still there after %s, with the finalizers %v", x.Timeout, current.Finalizers)
		case current.DeletionTimestamp == nil:
			err = x.delete(ctx, resource, current)
		default:
			err = kube.Sleep(ctx, kube.PollInterval)
		}
		if err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
}

// deleteEmptyRecords deletes the records of other shard counts that have no members left, and returns them.
func (x *Executor) deleteEmptyRecords(ctx context.Context) []*record.Record {
	return Where(Where(x.Siblings, (*record.Record).IsOutdated), func(rec *record.Record) bool {
		isDeleted, err := rec.DeleteIfEmpty(ctx, x.Client)
		if err != nil && !apierrors.IsConflict(err) { // After a conflict, its own shard has just begun a run.
			x.Warn("the record %s of an earlier shard count could not be removed: %v", rec.Name, err)
		}
		return isDeleted && err == nil
	})
}
