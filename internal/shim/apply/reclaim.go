package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/owners"
)

// isStray picks precast's own fields under another entry, which an apply could neither change nor drop:
// the annotations that run has patched, and what detach gave to a manager that has not applied since.
func isStray(entry metav1.ManagedFieldsEntry) bool {
	switch entry.Manager {
	case kube.FieldManager:
		return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
	case kube.SveltosManager:
		return false
	}
	return owners.IsUntouchedGift(entry)
}

// reclaim gathers stray fields under precast's own entry, and reports whether the plan must be made again.
func (r *run) reclaim(ctx context.Context) (bool, error) {
	steps := where(r.steps, func(s *step) bool {
		return s.Live != nil && s.action != Failed && s.action != Skipped && slices.ContainsFunc(s.Live.ManagedFields, isStray)
	})
	if len(steps) == 0 || r.deleting {
		return false, nil
	} else if r.DryRun {
		r.warn(fmt.Sprintf("apply first takes back the fields that detach or run left on %s, which a dry run cannot: it may show too little, or a false conflict",
			finding.Plural(len(steps), "object")))
		return false, nil
	}
	return true, kube.Try(steps, func(s *step) error {
		meta := s.Live.ObjectMeta.DeepCopy()
		stray, err := owners.Take(meta, isStray)
		if err == nil {
			ForgetApplied(meta)
			err = owners.Give(meta, kube.FieldManager, *stray)
		}
		if err == nil {
			err = r.client.EditMetadata(ctx, s.Resource, s.Live.ObjectMeta, *meta, false)
		}
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) { // The next plan meets those anew.
			return fmt.Errorf("taking back the fields of %s: %w", s.id, err)
		}
		return nil
	})
}

// mostReclaims bounds the plans of one run, on objects that others keep changing.
const mostReclaims = 3
