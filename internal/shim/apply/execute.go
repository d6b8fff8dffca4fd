package apply

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/kube"
)

// Executor carries out a ChangeSet, and records in it what really happened.
type Executor struct {
	*ChangeSet
	Client *kube.Client
	// attempt counts the plans of this run that went out of date.
	attempt int
	// remarks has, for the text of each warning about workloads, their names.
	remarks map[string][]string
	// wroteLast says that the run has written a step that is Last, on which an operator may pass on all that it had deferred.
	wroteLast bool
	unfinished
}

// mostReclaims bounds the plans of one run, on objects that others keep changing.
const mostReclaims = 3

func (x *Executor) apply(ctx context.Context) error {
	if x.DryRun {
		return cmp.Or(x.reportDependents(ctx), x.audit(ctx))
	}
	if steps := x.reclaims(); len(steps) > 0 && x.attempt < mostReclaims {
		if err := x.locked(ctx, func(ctx context.Context) error { return x.reclaim(ctx, steps) }); err != nil {
			return err
		}
	}
	if err := x.findUnfinished(ctx); err != nil {
		return err
	}
	err := x.execute(ctx, x.write)
	if err == nil {
		err = x.awaitStuck(ctx) // For a run that had nothing to write.
	}
	if err != nil {
		x.RestartOperator = false // It would pass a bad change on.
		return cmp.Or(err, x.reportDependents(ctx))
	}
	if err := x.audit(ctx); err != nil {
		return err
	} else if !x.Wait {
		return x.reportDependents(ctx)
	}
	return x.wait(ctx)
}

// execute takes the lock only if there is something to write.
func (x *Executor) execute(ctx context.Context, write func(context.Context) error) error {
	if x.DryRun {
		return nil
	}
	if x.hasWrites() {
		if err := x.locked(ctx, write); err != nil {
			return err
		}
	}
	x.deleteEmptyRecords(ctx)
	return nil
}

func (x *Executor) hasWrites() bool {
	if slices.ContainsFunc(x.Steps, (*Step).Pending) || slices.ContainsFunc(x.Removals, func(r *Removal) bool { return r.Action.IsWrite() || x.unshares(r) }) {
		return true
	} else if x.Record == nil || x.Verb.removes() {
		return x.Record != nil && x.Record.Live != nil
	}
	return !x.Record.IsCurrent(x.contents())
}

// contents covers the stream, and all that is still to be pruned.
func (x *Executor) contents() record.Contents {
	c := record.Contents{Seal: kube.ParseBody(x.Stream.sealJSON), Complete: x.Prune && !x.Stream.isPart, KeepData: x.Verb.removes()}
	for _, s := range Where(x.Steps, func(s *Step) bool { return s.Source != "" }) {
		c.Members = append(c.Members, s.ID)
	}
	for _, r := range Where(x.Removals, func(r *Removal) bool { return !r.done && x.Record.RecordOf(r.Live) == x.Record.ID }) {
		c.Members = append(c.Members, r.ID)
	}
	return c
}

// locked calls write under the set's lock. Only the namespace that will hold the lock is created before it.
func (x *Executor) locked(ctx context.Context, write func(context.Context) error) error {
	if x.Record == nil {
		return write(ctx)
	}
	if namespace := x.Step(namespaceID(x.Record.Name.Namespace)); namespace != nil && namespace.Action == Created && !namespace.Done {
		x.writeStep(ctx, namespace)
	}
	return x.Record.WithLock(ctx, x.Client, x.contents(), func(ctx context.Context) (*record.Contents, error) {
		err := write(ctx)
		if x.Verb.removes() && len(x.membersLeft(x.Record)) == 0 {
			return nil, err
		}
		return new(x.contents()), err
	})
}

// reclaim moves stray fields into precast's own entry of managedFields. That changes what an apply would do, so it asks for a new plan.
func (x *Executor) reclaim(ctx context.Context, steps []*Step) error {
	var changed atomic.Bool
	kube.Each(steps, func(s *Step) {
		meta := s.Live.ObjectMeta.DeepCopy()
		ForgetApplied(meta)
		err := s.takeStrayFields(meta)
		if err == nil {
			err = x.Client.EditMetadata(ctx, s.Resource, s.Live.ObjectMeta, *meta, false)
		}
		if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			changed.Store(true)
		} else {
			x.Warn("the fields of %s could not be taken back: %v", s.ID, err)
		}
	})
	if changed.Load() && ctx.Err() == nil {
		return errReplan
	}
	return context.Cause(ctx)
}

// phases splits the pending steps into groups that are written in order, each in parallel.
func (c *ChangeSet) phases() (phases [][]*Step) {
	for steps := Where(c.Steps, func(s *Step) bool { return s.Pending() && !s.Last && s.Requires == nil }); len(steps) > 0; {
		phase := Where(steps, func(s *Step) bool { return s.Stage() == steps[0].Stage() })
		phases, steps = append(phases, phase), steps[len(phase):]
	}
	return phases
}

func (x *Executor) write(ctx context.Context) error {
	done := x.counter("applying", len(Where(x.Steps, (*Step).Pending)))
	for _, phase := range x.phases() {
		if err := x.writePhase(ctx, phase, done); err != nil {
			return err
		}
	}
	if err := x.writeLast(ctx, done); err != nil {
		return err
	}
	if err := x.writeHeldBack(ctx, done); err != nil {
		return err
	}
	if err := x.awaitStuck(ctx); err != nil {
		return err
	}
	return x.prune(ctx)
}

// writePhase writes what restarts no pod, and then the rest in batches.
func (x *Executor) writePhase(ctx context.Context, phase []*Step, done func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, policy := range Where(x.Policies, func(p Policy) bool { return p.BeforeWrite != nil }) {
		policy.BeforeWrite(ctx, x, phase)
	}
	writeAll := func(steps []*Step) {
		kube.Each(steps, func(s *Step) {
			if ctx.Err() != nil {
				return
			}
			if s.keepMark(); s.IsAnnotate() {
				x.writeAnnotations(ctx, s)
			} else {
				x.writeStep(ctx, s)
			}
			done()
		})
	}
	restarts := Where(phase, (*Step).restarts)
	writeAll(Where(phase, func(s *Step) bool { return !s.restarts() }))
	for _, policy := range Where(x.Policies, func(p Policy) bool { return p.AfterWrite != nil }) {
		if err := policy.AfterWrite(ctx, x, phase); err != nil {
			return err
		}
	}
	if err := x.restart(ctx, restarts, writeAll); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// revise runs a planning pass again during execution, on a copy of the removals until its queries are answered.
func (x *Executor) revise(ctx context.Context, pass func(*ChangeSet)) error {
	draft, err := settle(ctx, x.Client, func() *ChangeSet {
		c := &ChangeSet{Options: x.Options, Snapshot: x.Snapshot, Stream: x.Stream, Steps: x.Steps, byID: x.byID, Open: OpenQueries{}}
		for _, r := range x.Removals {
			c.Removals = append(c.Removals, new(*r))
		}
		pass(c)
		return c
	})
	if err != nil {
		return err
	}
	x.Removals, x.Warnings = draft.Removals, append(x.Warnings, draft.Warnings...)
	return draft.Err
}

func (x *Executor) audit(ctx context.Context) error {
	clear(x.Answers)
	return x.revise(ctx, func(c *ChangeSet) { c.consult(func(p Policy) func(*ChangeSet) { return p.Audit }) })
}

// membersLeft returns the members of one record that this run has not removed from it.
func (x *Executor) membersLeft(rec *record.Record) []record.Member {
	gone := map[object.ID]bool{}
	for _, r := range x.Removals {
		gone[r.ID] = r.done
	}
	for _, s := range x.Steps {
		gone[s.ID] = s.Done && x.Verb == VerbDetach
	}
	return Where(x.Members, func(m record.Member) bool { return m.Record == rec && !gone[m.ID] })
}
