package apply

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/owners"
)

// mostReclaims bounds the plans of one run, on objects that others keep changing.
const mostReclaims = 3

// reclaim gathers precast's stray fields under its own entry, and reports whether the plan must be made again.
func (r *run) reclaim(ctx context.Context) bool {
	hasAgent := map[object.ID]bool{}
	for _, s := range where(r.steps, func(s *step) bool { return s.Agent != nil }) {
		hasAgent[s.Agent.Cluster] = true
	}
	steps := where(r.steps, func(s *step) bool {
		isLeftAlone := s.action == Failed || s.action == Skipped || s.action == Conflicted && len(s.conflicts) == 0
		return !r.deleting && s.Live != nil && !isLeftAlone && slices.ContainsFunc(s.Live.ManagedFields, s.strays(hasAgent))
	})
	if len(steps) > 0 && r.DryRun {
		r.warn(fmt.Sprintf("apply first takes back the fields that detach or run left on %s, which a dry run cannot: it may show too little, or a false conflict",
			finding.Plural(len(steps), "object")))
		return false
	}
	var changed atomic.Bool
	kube.Each(steps, func(s *step) {
		if err := r.takeBack(ctx, s, s.strays(hasAgent)); err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			changed.Store(true)
		} else {
			r.warn(fmt.Sprintf("the fields of %s could not be taken back: %v", s.id, err))
		}
	})
	return changed.Load()
}

// strays picks precast's own fields under another entry, which an apply could neither change nor drop:
// what detach gave to a manager that has not applied since, and the annotations that run has patched.
// Those stay run's unless the stream decides the cluster's agents, since it may only register the cluster.
func (s *step) strays(hasAgent map[object.ID]bool) owners.Picker {
	return func(entry metav1.ManagedFieldsEntry) bool {
		if entry.Manager != kube.FieldManager {
			return owners.IsUntouchedGift(entry)
		}
		return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" &&
			fleet.IsCluster(s.id) && (hasAgent[s.id] || s.isPointedByRender())
	}
}

func (r *run) takeBack(ctx context.Context, s *step, pick owners.Picker) error {
	meta := s.Live.ObjectMeta.DeepCopy()
	stray, err := owners.Take(meta, pick)
	if err != nil {
		return err
	}
	ForgetApplied(meta)
	if err := owners.Give(meta, kube.FieldManager, *stray); err != nil {
		return err
	}
	return r.client.EditMetadata(ctx, s.Resource, s.Live.ObjectMeta, *meta, false)
}
