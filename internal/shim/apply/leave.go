package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// The actions of a handover.
const (
	Adopted  Action = "adopted"
	Detached Action = "detached"
)

// ForgetApplied makes the next run apply an object even if its body is the same.
func ForgetApplied(meta *metav1.ObjectMeta) {
	delete(meta.Labels, appliedKey)
	delete(meta.Annotations, appliedKey)
}

// RemoveBookkeeping takes an object out of its set, and removes precast's own keys. A user's wish to keep it stays,
// and so do a confined controller's namespaces, without which it would count as cluster-wide.
func RemoveBookkeeping(meta *metav1.ObjectMeta) {
	if meta.Annotations[setAnnotation] != "" { // Otherwise the label is another tool's.
		delete(meta.Labels, partOfLabel)
	}
	isOwn := func(key, _ string) bool {
		return strings.HasPrefix(key, object.KeyPrefix) && key != object.KeepAnnotation && key != scope.Annotation
	}
	maps.DeleteFunc(meta.Labels, isOwn)
	maps.DeleteFunc(meta.Annotations, isOwn)
}

// LetGo ends precast's care of objects, and reports Detached for each that it changed.
type LetGo func(context.Context, []Located) []Result

// Leave calls letGo, under the set's lock, with those of the stream's objects that precast
// has applied for any shard of this set. It then deletes the records that have no members left.
func Leave(ctx context.Context, client *kube.Client, stream *Stream, dryRun bool, letGo LetGo) (*Report, error) {
	for {
		r := newRun(ctx, client, stream, Options{DryRun: dryRun})
		r.deleting, r.readOnly = true, true // No record is to be created.
		if report, err := r.leave(ctx, letGo); !errors.Is(err, errOvertaken) {
			return report, err
		}
	}
}

func (r *run) leave(ctx context.Context, letGo LetGo) (*Report, error) {
	report := &Report{DryRun: r.DryRun}
	if err := r.planLeaving(ctx); err != nil {
		return report, err
	}
	var leaving []Located
	for _, s := range r.steps {
		if s.action == "" {
			leaving = append(leaving, s.Located)
		} else {
			report.Results = append(report.Results, s.result(r.DryRun))
		}
	}
	write := func(r *run, ctx context.Context) error {
		if !r.DryRun {
			r.unshare(ctx, r.stale)
		}
		for _, s := range r.stale {
			report.Results, r.departed[s.id] = append(report.Results, s.result(r.DryRun)), s.done || r.DryRun
		}
		for _, result := range letGo(ctx, leaving) {
			report.Results, r.departed[result.Object] = append(report.Results, result), !result.Action.IsFailure()
		}
		return context.Cause(ctx)
	}
	var err error
	hasRecord := r.record != nil && r.record.live != nil
	if hasRecord && !r.DryRun && (len(leaving)+len(r.stale) > 0 || len(r.membersLeft(r.record)) == 0) {
		err = r.locked(ctx, write)
	} else {
		err = write(r, ctx)
	}
	if err != nil {
		return report, err
	}
	r.reportRecords(ctx, report, hasRecord)
	return report, nil
}

// planLeaving gives an action to each step that has nothing to do. Overrides that other sets use become stale.
func (r *run) planLeaving(ctx context.Context) error {
	if err := r.readRecord(ctx); err != nil {
		return err
	}
	if err := r.survey(ctx); err != nil {
		return err
	}
	renamed, err := r.renamedOverrides(ctx)
	if err != nil {
		return err
	}
	// A stream of only part of the set, such as a Rollouts install, leaves the overrides where they are.
	if slices.ContainsFunc(r.stream.Items, (*Item).isOverride) {
		for _, o := range renamed {
			r.steps = append(r.steps, &step{Located: Located{&Item{ID: o.id, APIVersion: "v1", Source: o.source()}, o.resource, o.live}, id: o.id})
		}
	}
	r.steps = where(r.steps, func(s *step) bool {
		switch {
		case s.action != "":
		case s.Live == nil:
			s.set(Skipped, "it is not in the cluster")
		case s.Live.Annotations[setAnnotation] == "" && !isOurs(s.Live):
			s.set(Unchanged, "precast does not manage it")
		case r.record == nil:
		case s.isOverride() && r.isInSet(s.Live) && isUsedByOthers(r.record, s.Live):
			shared := newStale(s.Resource, s.Live, Kept)
			r.keep(shared, sharedMessage)
			r.stale = append(r.stale, shared)
			return false
		case s.isOverride() && isUsedByOthers(r.record, s.Live):
			s.set(Skipped, "only other sets use it")
		case s.Live.Annotations[setAnnotation] != "" && r.record.recordOf(s.Live) == "":
			s.set(Skipped, "it belongs to another set, %s", s.Live.Annotations[setAnnotation])
		}
		return true
	})
	return nil
}

// reportRecords removes the empty records of other shard counts, and tells what became of those and of the stream's own.
func (r *run) reportRecords(ctx context.Context, report *Report, hasRecord bool) {
	records := r.outdatedRecords()
	if !r.DryRun {
		removed := r.removeEmptyRecords(ctx)
		records = where(records, func(rec *record) bool { return slices.Contains(removed, rec.name) || len(r.membersLeft(rec)) > 0 })
	}
	if hasRecord {
		records = append(records, r.record)
	}
	report.Warnings = r.warnings
	for _, rec := range records {
		var names []string
		for _, m := range r.membersLeft(rec) {
			names = append(names, m.id.String())
		}
		if len(names) == 0 {
			report.Results = append(report.Results, Result{Object: rec.name, Action: Deleted, Message: "it is the set's record, and no member is left"})
		} else {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the record %s stays, as the set still has %s", rec.name, finding.Enumerate(names)))
		}
	}
}
