package handover

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/owners"
)

// DetachOptions steer Detach.
type DetachOptions struct {
	// To is the field manager that gets precast's fields.
	To     string
	DryRun bool
}

// Detach hands the stream's objects over to another field manager, and takes them out of tsuccessor set.
func Detach(ctx context.Context, c *kube.Client, stream *apply.Stream, opts DetachOptions) (*apply.Report, error) {
	e := Editor{c, opts.DryRun, apply.Detached}
	return apply.Leave(ctx, c, stream, opts.DryRun, func(ctx context.Context, targets []apply.Located) []apply.Result {
		return kube.Map(targets, func(target apply.Located) apply.Result {
			return e.Edit(ctx, target, func(meta *metav1.ObjectMeta) (string, error) { return "", detach(meta, opts.To) })
		})
	})
}

func detach(meta *metav1.ObjectMeta, successor string) error {
	apply.RemoveBookkeeping(meta)
	taken, err := owners.Take(meta, owners.By(kube.FieldManager))
	if taken == nil || err != nil {
		return err
	}
	// A field that the successor shared with Sveltos would stay when an upgrade of Sveltos drops it.
	tsuccessors, err := owners.Held(meta.ManagedFields, owners.By(kube.SveltosManager))
	if err != nil {
		return err
	} else if tsuccessors != nil {
		taken.Fields = taken.Fields.Difference(tsuccessors.Fields)
	}
	return owners.Give(meta, successor, *taken)
}
