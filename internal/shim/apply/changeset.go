package apply

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// ChangeSet is a plan: what becomes of each object. An Executor turns its outcomes into what really happened.
type ChangeSet struct {
	*Options
	*Snapshot
	Stream *Stream

	// Steps are in the order of applying, and Removals in the reverse order.
	Steps    []*Step
	Removals []*Removal
	Warnings []string
	// Err says why the whole run is refused.
	Err error
	// Open has the queries that the snapshot must answer before the plan is complete.
	Open OpenQueries

	byID map[object.ID]*Step
	// prunable counts the members that this shard answers for. The limit on deletions is a share of them.
	prunable int
	mutex    sync.Mutex
}

// Outcome is what becomes of one object.
type Outcome struct {
	Action  Action
	Reason  report.Reason
	Message string
}

func because(action Action, format string, args ...any) Outcome {
	return Outcome{Action: action, Message: fmt.Sprintf(format, args...)}
}

func (o Outcome) with(reason report.Reason) Outcome { return Outcome{o.Action, reason, o.Message} }

// Skip leaves the object out of this run.
func (o *Outcome) Skip(format string, args ...any) { *o = because(Skipped, format, args...) }

// Keep protects the object from deletion.
func (o *Outcome) Keep(format string, args ...any) { *o = because(Kept, format, args...) }

// Fail fails this object alone.
func (o *Outcome) Fail(format string, args ...any) { *o = because(Failed, format, args...) }

// Refuse fails the object, and stops the run before any write.
func (o *Outcome) Refuse(format string, args ...any) {
	*o = because(Failed, format, args...).with(report.Refused)
}

// Step is the plan for one object of the stream.
type Step struct {
	*Located
	Outcome
	Conflicts []report.Conflict
	// ReclaimsUpdates says that the apply takes over the fields that precast has set by other requests.
	ReclaimsUpdates bool
	// Requires, if set, moves the write to the end of the run.
	Requires *Prerequisite
	// Done says that the object was written.
	Done bool
	// Outdated may be set from any goroutine. The object is then located and planned again before it is written.
	Outdated atomic.Bool
	Rollout

	annotate *Annotate
}

// Pending reports whether something is yet to be written. A duplicate is deleted even beside a conflict.
func (s *Step) Pending() bool {
	return !s.Done && (s.Action.IsWrite() || s.Duplicate != nil && s.Action != Failed)
}

// HasFailed reports whether any part of the object could not be applied.
func (s *Step) HasFailed() bool { return s.Action.IsFailure() || len(s.Conflicts) > 0 }

var managerInMessage = regexp.MustCompile(`"([^"]*)"`)

// reject records the server's refusal, and tells a conflict over field ownership from the rest.
func (s *Step) reject(err error) {
	s.Fail("%v", err)
	for _, cause := range causesOf(err) {
		if match := managerInMessage.FindStringSubmatch(cause.Message); match != nil && cause.Type == metav1.CauseTypeFieldManagerConflict {
			s.Outcome = because(Conflicted, "another field manager owns fields with other values; change them there, or pass --force-conflicts")
			s.Conflicts = append(s.Conflicts, report.Conflict{Manager: match[1], Field: cause.Field})
		}
	}
}

// Removal is the plan for a live object that precast generated and no longer wants.
// One that is Detached loses precast's fields, and one that is kept as report.Shared loses the set's labels.
type Removal struct {
	object.ID
	Outcome
	Resource kube.Resource
	Live     *kube.Meta
	Source   string
	Traits   generate.Traits
	// CausesFailures says that the object is why steps failed, so it is deleted although they did.
	CausesFailures bool
	// Requires may be nil.
	Requires *Prerequisite

	done     bool
	attempts int
}

// NewRemoval plans to prune a live object.
func NewRemoval(resource kube.Resource, live *kube.Meta) *Removal {
	return &Removal{
		ID: resource.ID(live), Outcome: Outcome{Action: Pruned}, Resource: resource, Live: live, Source: live.Annotations[object.SourceAnnotation],
		Traits: generate.TraitsOf(func(key string) string { return live.Labels[key] }, func(key string) string { return live.Annotations[key] }),
	}
}

// Deletes is false for an object that is kept or only detached.
func (r *Removal) Deletes() bool { return r.Action == Pruned || r.Action == Deleted }

// Deletions returns the removals that are yet to be deleted.
func (c *ChangeSet) Deletions() []*Removal {
	return Where(c.Removals, func(r *Removal) bool { return r.Deletes() && !r.done })
}

// Deletes reports whether the run deletes an object, or has.
func (c *ChangeSet) Deletes(id object.ID) bool {
	return slices.ContainsFunc(c.Removals, func(r *Removal) bool { return r.ID == id && r.Deletes() })
}

// Step returns the step of an object, or nil if the stream lacks it.
func (c *ChangeSet) Step(id object.ID) *Step { return c.byID[id] }

// Warn adds a warning, once.
func (c *ChangeSet) Warn(format string, args ...any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if message := fmt.Sprintf(format, args...); !slices.Contains(c.Warnings, message) {
		c.Warnings = append(c.Warnings, message)
	}
}

// Abort refuses the whole run, even under Isolate. The first error counts, and nil does nothing.
func (c *ChangeSet) Abort(err error) { c.Err = cmp.Or(c.Err, err) }

// Report returns the outcome of each object.
func (c *ChangeSet) Report() *Report {
	r := &Report{DryRun: c.DryRun, Warnings: c.Warnings}
	for _, s := range c.Steps {
		o := s.Outcome
		if o.Action.IsWrite() && !s.Done && !c.DryRun {
			o.Skip("not applied: the run stopped early")
		} else if len(s.Conflicts) > 0 && !o.Action.IsFailure() {
			o = because(Conflicted, "precast applies its additions, but the object's controller sets these fields to other values; configure the two alike")
		}
		result := Result{Object: s.ID, Source: s.Source, Action: o.Action, Reason: o.Reason, Message: o.Message, Conflicts: s.Conflicts}
		if s.Diff.Preview != nil {
			result.Changes = s.Diff.Preview.Changes
		}
		r.Results = append(r.Results, result)
	}
	for _, s := range c.Removals {
		o := s.Outcome
		if o.Action.IsWrite() && !s.done && !c.DryRun {
			o.Keep("not removed: the run stopped early")
		}
		r.Results = append(r.Results, Result{Object: s.ID, Source: s.Source, Action: o.Action, Reason: o.Reason, Message: o.Message})
	}
	return r
}

// refusal is the report of a run that wrote nothing: the objects that are to blame.
func (c *ChangeSet) refusal() *Report {
	r := c.Report()
	r.Results = Where(r.Results, func(result Result) bool { return result.Action == Failed })
	return r
}

// Names lists the steps' objects for a message.
func Names(steps []*Step) string {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = report.Name(s.ID, s.Source)
	}
	return finding.Enumerate(names)
}

func isBinding(id object.ID) bool {
	return id.Is(rbacv1.GroupName, "RoleBinding") || id.Is(rbacv1.GroupName, "ClusterRoleBinding")
}
