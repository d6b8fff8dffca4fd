package handover

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/kube"
)

// Detach hands the stream's objects over to another field manager, and takes them out of their set.
func Detach(ctx context.Context, c *kube.Client, stream *apply.Stream, opts apply.Options, successor string) (*apply.Report, error) {
	e := Editor{c, opts.DryRun, apply.Detached}
	return apply.Detach(ctx, c, stream, opts, func(ctx context.Context, targets []apply.Located) []apply.Result {
		return kube.Map(targets, func(target apply.Located) apply.Result {
			return e.Edit(ctx, target, func(meta *metav1.ObjectMeta) (string, error) { return "", detach(meta, successor) })
		})
	})
}

func detach(meta *metav1.ObjectMeta, successor string) error {
	apply.RemoveBookkeeping(meta, scope.Annotation) // Without it, a confined controller would count as cluster-wide.
	taken, err := ownership.Take(meta, ownership.By(kube.FieldManager))
	if taken == nil || err != nil {
		return err
	}
	// A field that the successor shared with Sveltos would stay when an upgrade of Sveltos drops it.
	theirs, err := ownership.Owned(meta.ManagedFields, ownership.By(sveltos.FieldManager))
	if err != nil {
		return err
	} else if theirs != nil {
		taken.Fields = taken.Fields.Difference(theirs.Fields)
	}
	return ownership.Give(meta, successor, *taken)
}
