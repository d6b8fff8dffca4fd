package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/kube"
)

// ForgetApplied makes the next run apply an object even if its body is the same.
func ForgetApplied(meta *metav1.ObjectMeta) {
	delete(meta.Labels, AppliedKey)
	delete(meta.Annotations, AppliedKey)
}

// RemoveBookkeeping takes an object out of its set, and removes precast's own keys but for those given and those that a user sets.
func RemoveBookkeeping(meta *metav1.ObjectMeta, except ...string) {
	if meta.Annotations[record.SetAnnotation] != "" { // Otherwise the label is another tool's.
		delete(meta.Labels, record.PartOfLabel)
	}
	isOwn := func(key, _ string) bool {
		return strings.HasPrefix(key, object.KeyPrefix) && key != object.KeepAnnotation && key != object.LeaveAnnotation && !slices.Contains(except, key)
	}
	maps.DeleteFunc(meta.Labels, isOwn)
	maps.DeleteFunc(meta.Annotations, isOwn)
}

// A Handover gives objects to another field manager, and returns a result for each, in order. It honours a dry run itself.
type Handover func(context.Context, []Located) []Result

// Detach calls handOver, under the set's lock, with those of the stream's objects that precast
// has applied for any shard of this set. It then deletes the records that have no members left.
func Detach(ctx context.Context, client *kube.Client, stream *Stream, opts Options, handOver Handover) (*Report, error) {
	opts.Verb = VerbDetach
	return run(ctx, client, stream, opts, func(ctx context.Context, x *Executor) error { return x.detach(ctx, handOver) })
}

func (c *ChangeSet) planDetach() {
	// A stream of only a part of the set leaves the renamed members where they are.
	if slices.ContainsFunc(c.Steps, func(s *Step) bool { return c.sharing(s.ID, s.Source) == ByContent }) {
		for _, m := range c.renamedMembers() {
			item := &Item{ID: m.ID, Resource: m.Resource, Source: m.Live.Annotations[object.SourceAnnotation]}
			c.Steps = append(c.Steps, &Step{Located: &Located{Item: item, Live: m.Live}})
		}
	}
	c.Steps = Where(c.Steps, func(s *Step) bool {
		isShared := s.Live != nil && c.Record != nil && c.sharing(s.ID, s.Source) == ByContent && c.Record.IsUsedByOthers(s.Live)
		switch {
		case s.Action != "":
		case s.Live == nil:
			s.Skip("it is not in the cluster")
		case s.Live.Annotations[record.SetAnnotation] == "" && !ownership.HasManager(s.Live, kube.FieldManager):
			s.Outcome = because(Unchanged, "precast does not manage it")
		case isShared && c.Record.Contains(s.Live):
			r := NewRemoval(s.Resource, s.Live)
			r.Outcome, c.Removals = keptForOtherSets, append(c.Removals, r)
		case isShared:
			s.Skip("only other sets use it")
		case c.Record != nil && s.Live.Annotations[record.SetAnnotation] != "" && c.Record.RecordOf(s.Live) == "":
			s.Skip("it belongs to another set, %s", s.Live.Annotations[record.SetAnnotation])
		default:
			s.Action = Detached
		}
		return s.Action != ""
	})
}

func (x *Executor) detach(ctx context.Context, handOver Handover) error {
	leaving := Where(x.Steps, func(s *Step) bool { return s.Action == Detached })
	write := func(ctx context.Context) error {
		for _, r := range x.Removals {
			r.done = x.DryRun
		}
		x.unshareAll(ctx)
		objects := make([]Located, len(leaving))
		for i, s := range leaving {
			objects[i] = *s.Located
		}
		for i, result := range handOver(ctx, objects) {
			leaving[i].Outcome, leaving[i].Done = Outcome{Action: result.Action, Message: result.Message}, !result.Action.IsFailure()
		}
		return context.Cause(ctx)
	}
	var err error
	var own []*record.Record
	if x.Record != nil && x.Record.Live != nil { // A detach never creates a record.
		own = append(own, x.Record)
	}
	if own != nil && !x.DryRun && (len(leaving)+len(x.Removals) > 0 || len(x.membersLeft(x.Record)) == 0) {
		err = x.locked(ctx, write)
	} else {
		err = write(ctx)
	}
	if err == nil {
		x.reportRecords(ctx, own)
	}
	return err
}

// reportRecords deletes the empty records of other shard counts, and tells what became of those and of the stream's own.
func (x *Executor) reportRecords(ctx context.Context, own []*record.Record) {
	records := append(Where(x.Siblings, (*record.Record).IsOutdated), own...)
	deleted := records
	if !x.DryRun {
		deleted = append(x.deleteEmptyRecords(ctx), own...)
	}
	for _, rec := range records {
		var names []string
		for _, m := range x.membersLeft(rec) {
			names = append(names, m.ID.String())
		}
		if len(names) > 0 {
			x.Warn("the record %s stays, as the set still has %s", rec.Name, finding.Enumerate(names))
		} else if slices.Contains(deleted, rec) {
			x.Removals = append(x.Removals, &Removal{ID: rec.Name, Outcome: because(Deleted, "it is the set's record, and no member is left"), done: true})
		}
	}
}
