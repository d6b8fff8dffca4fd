package controller

import (
	"context"
	"slices"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// apply forces only in a second run, which leaves out the agents that Sveltos disputes.
// Sveltos would force its values back, and each turn would restart the agent.
func (r *reconciler) apply(ctx context.Context, plan *plan) (*apply.Report, error) {
	opts := r.opts.Apply
	opts.Spare, opts.ForceConflicts = plan.spare, false
	report, err := apply.Apply(ctx, r.client, plan.stream, opts)
	if err != nil || !r.opts.Apply.ForceConflicts {
		return report, err
	}
	disputed := forcible(plan.stream, report)
	if len(disputed.Items) == 0 {
		return report, nil
	}
	opts.Prune, opts.ForceConflicts = false, true
	forced, err := apply.Apply(ctx, r.client, disputed, opts)
	outcomes := map[object.ID]apply.Result{}
	for _, result := range forced.Results {
		outcomes[result.Object] = result
	}
	for i, result := range report.Results {
		if outcome, ok := outcomes[result.Object]; ok && result.Action == apply.Conflicted {
			report.Results[i] = outcome
		}
	}
	return report, err
}

// forcible returns the part of a stream whose conflicts are with others than Sveltos.
// Agents go by source, since the report has them under their live names.
func forcible(stream *apply.Stream, report *apply.Report) *apply.Stream {
	objects, sources, sveltos := map[object.ID]bool{}, map[string]bool{}, map[string]bool{}
	for _, result := range report.Results {
		for _, conflict := range result.Conflicts {
			objects[result.Object], sources[result.Source] = true, true
			sveltos[result.Source] = sveltos[result.Source] || conflict.Manager == kube.SveltosManager
		}
	}
	part := *stream
	part.Items = slices.DeleteFunc(slices.Clone(stream.Items), func(item *apply.Item) bool {
		if item.Agent != nil {
			return !sources[item.Source] || sveltos[item.Source]
		}
		return !objects[item.ID] || item.Source != "" && sveltos[item.Source]
	})
	return &part
}
