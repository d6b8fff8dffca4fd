// Package apply is the one applier. A run surveys the cluster, plans a step for each
// object, refuses what it can foresee to fail, and only then writes.
package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// Options adjust a run. The zero value applies, and does nothing more.
type Options struct {
	DryRun, Prune, ForceConflicts, Replace, TakeOver, Wait bool
	// ShowChanges makes a dry run tell which fields would change.
	ShowChanges bool
	// MaxPrune replaces the built-in limits on how much a run may delete.
	MaxPrune *int
	// More than MaxRestarts restarts go in batches of BatchSize.
	BatchSize, MaxRestarts *int
	// Timeout bounds each wait: for the lock, for a batch, and for readiness.
	Timeout time.Duration
	// Isolate confines a problem to the objects of its source, where it would otherwise stop the run or its prune.
	Isolate bool
	// Spare picks sources whose objects are never pruned.
	Spare func(source string) bool
	// Progress is called from any goroutine, one call at a time.
	Progress func(phase string, done, total int)
}

// DefaultTimeout stands for a Timeout of zero.
const DefaultTimeout = 5 * time.Minute

// run is one attempt at a stream.
type run struct {
	Options
	// readOnly rules out even dry runs, which need the right to write.
	readOnly bool
	// deleting says that the stream names what is to go.
	deleting bool
	client   *kube.Client
	stream   *Stream
	// record is nil for a stream without a seal.
	record *record
	steps  []*step
	stale  []*stale
	// siblings are the set's other records, and members those of all its records, where the run has listed them.
	siblings []*record
	members  []member
	// shardSize counts the members that a prune may delete from, of which its limit is a share.
	shardSize int
	// departed are the members that this run has deleted, or taken out of the set.
	departed map[object.ID]bool
	// agents are the live ones, by the namespace that was listed.
	agents   map[string]*agentIndex
	clusters *clusterIndex
	installs func() ([]install, error)

	mutex    sync.Mutex
	warnings []string
}

func newRun(ctx context.Context, client *kube.Client, stream *Stream, opts Options) *run {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	r := &run{Options: opts, client: client, stream: stream, departed: map[object.ID]bool{}}
	r.forgetLiveState(ctx)
	return r
}

// forgetLiveState makes the next question about clusters or Rollouts installs go to the server.
func (r *run) forgetLiveState(ctx context.Context) {
	r.clusters = newClusterIndex(ctx, r.client)
	r.installs = sync.OnceValues(func() ([]install, error) { return liveInstalls(ctx, r.client) })
}

// Apply makes the cluster match the stream. The error is for a run that was
// refused or cut short; what failed for one object alone is in the report.
func Apply(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	if opts.Prune && stream.Seal == nil {
		return &Report{DryRun: opts.DryRun}, errors.New("--prune needs a sealed stream: set spec.set in the RenderConfig, and pass the output on whole")
	}
	return planAndWrite(ctx, client, stream, opts, (*run).plan, (*run).write)
}

// planAndWrite takes the set's lock between the two, and only if there is something to write.
// Taking it fails if another run has come between, and then the plan is made again.
func planAndWrite(ctx context.Context, client *kube.Client, stream *Stream, opts Options, plan, write func(*run, context.Context) error) (*Report, error) {
	for attempt := 0; ; attempt++ {
		r := newRun(ctx, client, stream, opts)
		err := r.readRecord(ctx)
		if err == nil {
			err = plan(r, ctx)
		}
		if err != nil {
			return r.refusal(), err
		}
		if attempt < mostReclaims && r.reclaim(ctx) {
			continue
		}
		if !opts.DryRun && r.hasWrites() {
			if err = r.locked(ctx, write); errors.Is(err, errOvertaken) {
				continue
			}
		}
		if err == nil && !opts.DryRun {
			r.removeEmptyRecords(ctx)
		}
		if err == nil && !r.deleting {
			err = errors.Join(r.checkGrants(ctx), r.checkOldBinding(ctx))
		}
		if err == nil && opts.Wait && !opts.DryRun {
			err = r.wait(ctx)
		}
		return r.report(), err
	}
}

func (r *run) plan(ctx context.Context) error {
	for _, phase := range []func(context.Context) error{
		r.survey, r.checkUnsealed, r.decide, r.findStale, r.findHandedOver, r.warnOfLeavingOverrides, r.checkRollouts, r.preflight, r.rehearse,
	} {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	if err := r.checkRefusals(); err != nil {
		return err
	}
	return r.checkPruneLimit()
}

func (r *run) hasWrites() bool {
	return slices.ContainsFunc(r.steps, (*step).writes) || slices.ContainsFunc(r.stale, (*stale).changes) || r.recordIsOutdated()
}

func (r *run) warn(message string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.warnings, message) {
		r.warnings = append(r.warnings, message)
	}
}

// counter returns the function that counts one more of total as done.
func (r *run) counter(phase string, total int) func() {
	done := 0
	return func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if done++; r.Progress != nil {
			r.Progress(phase, done, total)
		}
	}
}

func (r *run) report() *Report {
	report := &Report{DryRun: r.DryRun, Warnings: r.warnings}
	for _, s := range r.steps {
		report.Results = append(report.Results, s.result(r.DryRun))
	}
	for _, s := range r.stale {
		report.Results = append(report.Results, s.result(r.DryRun))
	}
	return report
}

// refusal is the report of a run that wrote nothing: the objects that are to blame.
func (r *run) refusal() *Report {
	report := r.report()
	report.Results = slices.DeleteFunc(report.Results, func(result Result) bool { return result.Action != Failed })
	return report
}
