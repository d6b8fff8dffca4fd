// Package report holds what a run did to each object, and prints it.
package report

import (
	"io"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// Action is what became of an object, or in a dry run what would.
type Action string

// The actions. Programs match on them.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Restarted Action = "restarted"
	Replaced  Action = "replaced"
	Adopted   Action = "adopted"
	Detached  Action = "detached"
	Unchanged Action = "unchanged"
	Pruned    Action = "pruned"
	Deleted   Action = "deleted"
	// Kept is an object that left the stream, and is protected from deletion.
	Kept       Action = "kept"
	Skipped    Action = "skipped"
	Conflicted Action = "conflict"
	Failed     Action = "failed"
	Ready      Action = "ready"
	NotReady   Action = "not-ready"
	Missing    Action = "missing"
	Outdated   Action = "outdated"
	// Unverified is an object that is applied, and whose workloads cannot be looked at.
	Unverified Action = "unverified"
)

// IsWrite reports whether the object was changed, or would be.
func (a Action) IsWrite() bool {
	return slices.Contains([]Action{Created, Updated, Restarted, Replaced, Pruned, Deleted, Adopted, Detached}, a)
}

// IsFailure reports whether the object is not as it should be.
func (a Action) IsFailure() bool {
	return slices.Contains([]Action{Conflicted, Failed, NotReady, Missing, Outdated}, a)
}

// Reason tells apart outcomes with the same action, where code must react to the difference.
type Reason int

// The reasons. Most outcomes need none.
const (
	// Refused is a failure that was foreseen, and so stops the run before any write.
	Refused Reason = iota + 1
	// Terminating is an object that is being deleted.
	Terminating
	// Shared is an object that another set uses too.
	Shared
	// ClusterExists is an object that is retained for as long as its cluster.
	ClusterExists
	// OverPruneLimit is an object that is kept because too many would be deleted.
	OverPruneLimit
)

// Conflict is a field that another manager owns with another value.
type Conflict struct {
	Manager string `json:"manager"`
	Field   string `json:"field"`
	// Live is the manager's value and Desired the stream's, with those of Secrets masked. Both are nil if the object could not be read.
	Live    any `json:"live,omitempty"`
	Desired any `json:"desired,omitempty"`
}

// Result is the outcome for one object, under its live name.
type Result struct {
	Object    object.ID  `json:"object"`
	Source    string     `json:"source,omitempty"`
	Action    Action     `json:"action"`
	Reason    Reason     `json:"-"`
	Message   string     `json:"message,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Changes are the fields that differ, in a diff.
	Changes []string `json:"changes,omitempty"`
}

// Report is the outcome of a run.
type Report struct {
	DryRun   bool     `json:"dryRun"`
	Results  []Result `json:"results"`
	Warnings []string `json:"warnings"`
	// Error says why the run was refused or cut short.
	Error string `json:"error,omitempty"`
}

// Failed reports whether any object is not as it should be.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Action.IsFailure() })
}

// Has reports whether any object had that outcome.
func (r *Report) Has(action Action) bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Action == action })
}

// Writes reports whether any object was written, or would be.
func (r *Report) Writes() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Action.IsWrite() })
}

// PruneRefused reports whether the limit on deletions kept the run from pruning.
func (r *Report) PruneRefused() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Reason == OverPruneLimit })
}

// Summary counts the objects by action.
func (r *Report) Summary() map[Action]int {
	counts := map[Action]int{}
	for _, result := range r.Results {
		counts[result.Action]++
	}
	return counts
}

// WriteJSON writes the report as one document.
func (r *Report) WriteJSON(w io.Writer) error {
	full := *r
	full.Results, full.Warnings = append([]Result{}, r.Results...), append([]string{}, r.Warnings...)
	return finding.WriteJSON(w, struct {
		Report
		Summary map[Action]int `json:"summary"`
	}{full, r.Summary()})
}
