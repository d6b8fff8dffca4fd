package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/shim/apply"
)

// Outcome is what Once did.
type Outcome struct {
	Report   *apply.Report
	Findings finding.List
}

// maxPasses bounds how often Once starts over for objects that others keep changing.
const maxPasses = 5

// Once reconciles one time, and starts no watch. What failed for one object alone is in the report;
// the error is for all else that keeps the cluster from matching the render, such as a source that is held back.
func Once(ctx context.Context, config *rest.Config, opts Options) (Outcome, error) {
	r, err := newReconciler(config, opts)
	if err != nil {
		return Outcome{}, err
	}
	var results []apply.Result
	for attempt := 1; ; attempt++ {
		p := new(pass)
		err := cmp.Or(r.converge(ctx, p), context.Cause(ctx))
		results = mergeResults(results, p.results)
		// An override can be pruned only in the pass after its last cluster was pointed elsewhere.
		isUnfinished := len(p.modified) > 0 || p.annotated
		if err != nil || p.failed() || !isUnfinished || attempt == maxPasses {
			return p.outcome(results), errors.Join(err, p.unreported())
		}
	}
}

// mergeResults adds a pass's results to the writes of those before it, which the new pass sees as unchanged.
func mergeResults(earlier, latest []apply.Result) []apply.Result {
	merged := slices.DeleteFunc(earlier, func(result apply.Result) bool { return !result.Action.IsWrite() })
	written := map[object.ID]bool{}
	for _, result := range merged {
		written[result.Object] = true
	}
	for _, result := range latest {
		if !written[result.Object] || result.Action != apply.Unchanged {
			merged = append(merged, result)
		}
	}
	return merged
}

func (p *pass) outcome(results []apply.Result) Outcome {
	report := &apply.Report{Results: results, Warnings: slices.Concat(p.warnings, p.notes)}
	for _, id := range slices.SortedFunc(maps.Keys(p.held), object.Compare) {
		report.Results = append(report.Results, apply.Result{Object: id, Action: apply.Skipped, Message: "held back by " + string(p.held[id][0].Code)})
	}
	for _, id := range slices.SortedFunc(slices.Values(p.modified), object.Compare) {
		report.Results = append(report.Results, apply.Result{Object: id, Action: apply.Failed, Message: "another client changed it during the run; run again"})
	}
	if len(p.absent) == len(registry.ServedKinds()) {
		report.Warnings = append(report.Warnings, "this cluster serves none of "+finding.Enumerate(p.absent)+": is it the management cluster?")
	}
	return Outcome{report, p.findings}
}

// unreported returns the problems that no failed result shows.
func (p *pass) unreported() error {
	var problems []error
	for _, failure := range p.failures {
		problems = append(problems, fmt.Errorf("%s: %s", failure.subject, failure.text))
	}
	if p.findings.Failed() {
		problems = append(problems, fmt.Errorf("%s in the inputs held back %s",
			finding.Plural(p.findings.Count(finding.Error), "error"), finding.Plural(len(p.held), "object")))
	}
	if p.pruneRefused {
		problems = append(problems, errors.New("nothing was pruned, since more objects would be deleted than --max-prune allows"))
	}
	return errors.Join(problems...)
}
