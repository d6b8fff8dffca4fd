package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/controllerscope"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/object"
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
		return strings.HasPrefix(key, object.KeyPrefix) && key != object.KeepAnnotation && key != controllerscope.Annotation
	}
	maps.DeleteFunc(meta.Labels, isOwn)
	maps.DeleteFunc(meta.Annotations, isOwn)
}

// LetGo ends precast's care of objects, and reports Detached for each that it changed.
type LetGo func(context.Context, []Located) []Result

// Leave calls letGo, under the set's lock, with those of the stream's objects that precast
// has applied for this set. It then deletes the record, if that has no members left.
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
	members, err := r.planLeaving(ctx)
	if err != nil {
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
		for _, result := range letGo(ctx, leaving) {
			if report.Results = append(report.Results, result); !result.Action.IsFailure() {
				delete(members, result.Object)
			}
		}
		r.memberCount = len(members)
		return context.Cause(ctx)
	}
	hasRecord := r.record != nil && r.record.live != nil
	if hasRecord && !r.DryRun && (len(leaving) > 0 || len(members) == 0) {
		err = r.locked(ctx, write)
	} else {
		err = write(r, ctx)
	}
	if err == nil && hasRecord {
		r.reportRecord(report, members)
	}
	return report, err
}

// planLeaving gives an action to each step that has nothing to do, and returns the set's members.
func (r *run) planLeaving(ctx context.Context) (map[object.ID]bool, error) {
	if err := r.readRecord(ctx); err != nil {
		return nil, err
	}
	if err := r.survey(ctx); err != nil {
		return nil, err
	}
	for _, s := range where(r.steps, func(s *step) bool { return s.action == "" }) {
		switch {
		case s.Live == nil:
			s.set(Skipped, "it is not in the cluster")
		case s.Live.Annotations[setAnnotation] == "" && !isOurs(s.Live):
			s.set(Unchanged, "precast does not manage it")
		case r.record != nil && s.Live.Annotations[setAnnotation] != "" && s.Live.Labels[partOfLabel] != r.record.id:
			s.set(Skipped, "it belongs to another set or shard, of %s", s.Live.Annotations[setAnnotation])
		}
	}
	members := map[object.ID]bool{}
	if r.record == nil {
		return members, nil
	}
	listed, err := r.members(ctx)
	for _, member := range listed {
		members[member.id] = true
	}
	return members, err
}

func (r *run) reportRecord(report *Report, members map[object.ID]bool) {
	if len(members) == 0 {
		report.Results = append(report.Results, Result{Object: r.record.name, Action: Deleted, Message: "it is the set's record, and no member is left"})
		return
	}
	var names []string
	for _, id := range slices.SortedFunc(maps.Keys(members), object.Compare) {
		names = append(names, id.String())
	}
	report.Warnings = append(report.Warnings, fmt.Sprintf("the record %s stays, as the set still has %s", r.record.name, finding.Enumerate(names)))
}
