// Package apply is the one applier. A run has three parts:
//
//   - A Snapshot holds all that is read from the cluster, dry runs included.
//   - Plan is a pure function from a stream, a snapshot and options to a ChangeSet.
//   - An Executor carries that out under the set's lock.
//
// A dry run, a diff and a status read the same ChangeSet and execute nothing.
// The package knows no generator: their rules come in as a list of Policy values.
package apply

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// Options adjust a run. The zero value applies, and does nothing more.
type Options struct {
	// Verb is set by the function that starts the run.
	Verb     Verb
	Policies []Policy

	DryRun, Prune, ForceConflicts, Replace, TakeOver, Wait bool
	// ShowChanges makes a dry run tell which fields would change.
	ShowChanges bool
	// MaxPrune replaces the built-in limits on how much a run may delete.
	MaxPrune *int
	// More than MaxRestarts restarts go in batches of BatchSize.
	BatchSize, MaxRestarts *int
	// RestartOperator lets a run restart an operator that passes changes on only at its start.
	RestartOperator bool
	// Annotate adds steps for objects that are not in the stream.
	Annotate []Annotate
	// Superseded is asked between the polls of a wait. If it says so, the run ends with ErrSuperseded.
	Superseded func() bool
	// Goals has those of the earlier runs that stopped, and gains this run's. Their batches are waited for even if the fleet has changed since.
	Goals map[string]bool
	// Timeout bounds each wait: for the lock, for a batch, and for readiness.
	Timeout time.Duration
	// Isolate confines a problem to the objects of its failure group, where it would otherwise stop the run or its prune.
	Isolate bool
	// Spare picks sources whose objects are never pruned.
	Spare func(source string) bool
	// Progress is called from any goroutine, one call at a time.
	Progress func(phase string, done, total int)
}

// Verb is what a run does with its stream.
type Verb int

// The verbs.
const (
	VerbApply Verb = iota
	// VerbStatus only reads. It makes no dry run either, since that needs the right to write.
	VerbStatus
	VerbDelete
	VerbDetach
)

// The defaults of Options.
const (
	DefaultTimeout     = 5 * time.Minute
	DefaultMaxRestarts = 50
	DefaultBatchSize   = 25
)

type (
	// Report is the outcome of a run.
	Report = report.Report
	// Result is the outcome for one object.
	Result = report.Result
	// Action is what was done to an object, or would be.
	Action = report.Action
)

// The actions, as described in package report.
const (
	Created    = report.Created
	Updated    = report.Updated
	Restarted  = report.Restarted
	Replaced   = report.Replaced
	Pruned     = report.Pruned
	Deleted    = report.Deleted
	Adopted    = report.Adopted
	Detached   = report.Detached
	Unchanged  = report.Unchanged
	Kept       = report.Kept
	Skipped    = report.Skipped
	Conflicted = report.Conflicted
	Failed     = report.Failed
)

// Apply makes the cluster match the stream. The error is for a run that was
// refused or cut short; what failed for one object alone is in the report.
func Apply(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	if opts.Prune && stream.Seal == nil {
		return &Report{DryRun: opts.DryRun}, errors.New("--prune needs a sealed stream: set spec.set in the RenderConfig, and pass the output on whole")
	}
	return run(ctx, client, stream, opts, func(ctx context.Context, x *Executor) error { return x.apply(ctx) })
}

// Delete removes the stream's generated objects, under prune's protections. Inputs stay: they are the user's.
func Delete(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	opts.Verb, opts.Prune, opts.Wait = VerbDelete, false, false
	return run(ctx, client, stream, opts, func(ctx context.Context, x *Executor) error { return x.execute(ctx, x.prune) })
}

// Status tells whether each object is applied and ready. With Options.Wait it gives them time.
func Status(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	opts.Verb = VerbStatus
	return run(ctx, client, stream, opts, func(ctx context.Context, x *Executor) error { return x.observe(ctx) })
}

var errReplan = errors.New("the snapshot is out of date")

// run plans, and hands the plan to finish. It starts again if the plan has gone out of date before any of it was carried out.
func run(ctx context.Context, client *kube.Client, stream *Stream, opts Options, finish func(context.Context, *Executor) error) (*Report, error) {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	stream, err := stream.Resolve(ctx, client)
	for attempt := 0; err == nil; attempt++ {
		x := &Executor{Client: client, attempt: attempt}
		if x.ChangeSet, err = snapshotAndPlan(ctx, client, stream, opts); err != nil {
			break
		} else if x.Err != nil {
			return x.refusal(), x.Err
		}
		if err := finish(ctx, x); !errors.Is(err, errReplan) && !errors.Is(err, record.ErrChanged) {
			x.warnOfRemarks()
			x.explain(ctx)
			return x.Report(), err
		}
	}
	return &Report{DryRun: opts.DryRun}, err
}

func snapshotAndPlan(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*ChangeSet, error) {
	snapshot, err := takeSnapshot(ctx, client, stream, opts)
	if err != nil {
		return nil, err
	}
	return settle(ctx, client, func() *ChangeSet { return Plan(stream, snapshot, opts) })
}

// observe turns the plan into a status: what would be written is missing or outdated, and the rest must be ready.
func (x *Executor) observe(ctx context.Context) error {
	var patience time.Duration
	if x.Wait {
		patience = x.Timeout
	}
	deadline, applied := time.Now().Add(patience), Where(x.Steps, func(s *Step) bool { return s.Action == Unchanged })
	err := x.await(ctx, x.readinessProbes(applied), patience)
	if err == nil {
		err = x.awaitEffects(ctx, applied, deadline)
	}
	for _, s := range x.Steps {
		switch unseen := Where(s.Dependents, func(d Dependent) bool { return d.Unseen != "" }); {
		case s.Action == Unchanged && len(unseen) > 0:
			s.Outcome = because(report.Unverified, "it is applied, but its %s %s", unseen[0].Name, unseen[0].Unseen)
		case s.Action == Unchanged:
			s.Action = report.Ready
		case s.Action == Created:
			s.Outcome = Outcome{Action: report.Missing}
		case s.Reason == report.Terminating && !s.ByLabels && !fleet.IsCluster(s.ID):
			s.Action = report.NotReady // Deletion is routine only for a cluster and what a controller runs for it.
		case s.Action.IsWrite() && s.Diff.SameDigest:
			s.Outcome = because(report.Outdated, "another field manager has taken some of its fields")
		case s.Action.IsWrite():
			s.Outcome = because(report.Outdated, "precast has not applied this version of it")
		}
	}
	if err != nil {
		return err
	}
	return x.audit(ctx)
}

// counter returns the function that counts one more of total as done.
func (o *Options) counter(phase string, total int) func() {
	var mutex sync.Mutex
	done := 0
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		if done++; o.Progress != nil {
			o.Progress(phase, done, total)
		}
	}
}

// Where returns the elements that wanted picks, in a new slice.
func Where[T any](all []T, wanted func(T) bool) (picked []T) {
	for _, one := range all {
		if wanted(one) {
			picked = append(picked, one)
		}
	}
	return picked
}
