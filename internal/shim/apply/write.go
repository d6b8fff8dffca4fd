package apply

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// Rewrite locates, plans and writes one object again.
func (x *Executor) Rewrite(ctx context.Context, s *Step) {
	s.Outdated.Store(true)
	x.writeStep(ctx, s)
}

func (x *Executor) writeStep(ctx context.Context, s *Step) {
	if err := x.tryWrite(ctx, s); err != nil {
		s.reject(err)
	}
}

func (x *Executor) tryWrite(ctx context.Context, s *Step) error {
	if s.Reason == report.Shared {
		if err := x.share(ctx, s); !apierrors.IsNotFound(err) {
			return err
		}
		s.Outcome = Outcome{Action: Created} // Its owner has deleted it meanwhile.
	}
	if err := x.prepare(ctx, s); err != nil || !s.Action.IsWrite() {
		return err
	}
	applied, err := x.send(ctx, s)
	if s.Done = err == nil; err != nil || !s.ByLabels || !s.isCoManaged(applied) || s.isCoManaged(s.Live) {
		return err
	}
	// The CoManager wrote between plan and apply, so precast now shares its fields and must release them.
	action := s.Action
	if err := x.replan(ctx, s); err != nil || !s.Action.IsWrite() {
		return err
	}
	_, err = x.send(ctx, s)
	s.Action, s.Done = action, true
	return err
}

// schemaPatience is how long the server may go on judging by a CRD that this run has changed.
const schemaPatience = 5 * time.Second

// send applies a step's body.
func (x *Executor) send(ctx context.Context, s *Step) (*kube.Meta, error) {
	if p := s.Diff.Preview; p != nil && p.DropsRollingUpdate {
		if err := x.seize(ctx, s, kinds.RollingUpdatePath(s.ID)); err != nil {
			return nil, err
		}
	}
	for deadline := time.Now().Add(schemaPatience); ; {
		applied, err := overriding(s.Diff, x.ForceConflicts, func(force bool) (*kube.Meta, error) {
			return x.Client.Apply(ctx, s.Resource, s.ID, s.Diff.Body, force)
		})
		if !violatesSchema(err) || x.changedCRD(s) == nil || time.Now().After(deadline) || kube.Sleep(ctx, kube.PollInterval) != nil {
			return applied, err
		}
	}
}

// seize makes precast the only owner of a field, since an apply removes no other.
func (x *Executor) seize(ctx context.Context, s *Step, field []string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := x.Client.GetMetadata(ctx, s.Resource, s.Namespace, s.Name)
		if err != nil || live == nil {
			return err
		}
		meta := live.ObjectMeta.DeepCopy()
		if err := ownership.Seize(meta, kube.FieldManager, s.APIVersion, field); err != nil {
			return err
		}
		return x.Client.EditMetadata(ctx, s.Resource, live.ObjectMeta, *meta, false)
	})
}

// share adds the set's label to an object of another set. That also fails a deletion which the owner has planned.
func (x *Executor) share(ctx context.Context, s *Step) error {
	unlabelled := metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}
	labelled := unlabelled
	labelled.Labels = map[string]string{x.Record.ShareLabel(): x.Record.ID}
	err := x.Client.EditMetadata(ctx, s.Resource, unlabelled, labelled, false)
	s.Done = err == nil
	return err
}

// prepare clears the way for a step's apply.
func (x *Executor) prepare(ctx context.Context, s *Step) error {
	if !s.isServed() {
		return x.awaitKind(ctx, s)
	}
	if s.Outdated.Swap(false) {
		if err := x.replan(ctx, s); err != nil {
			return err
		}
	}
	if s.Duplicate != nil {
		if err := x.deleteAndWait(ctx, s.Resource, s.Duplicate); err != nil {
			return err
		}
		x.Warn("removed %s, which precast had created as a duplicate of %s", s.Duplicate.Name, s.ID)
	}
	if s.Action != Replaced {
		return nil
	}
	s.editBody(func(b kube.Body) { b.Remove("metadata", "uid") })
	return x.deleteAndWait(ctx, s.Resource, s.Live)
}

func (s *Step) editBody(edit func(kube.Body)) {
	b := kube.ParseBody(s.Diff.Body)
	edit(b)
	s.Diff.Body = b.JSON()
}

// replan takes a snapshot of one object, and decides its step anew.
func (x *Executor) replan(ctx context.Context, s *Step) error {
	item := *s.Item
	item.Name = item.Body().Text("metadata", "name")
	fresh := []*Located{{Item: &item, ByLabels: s.ByLabels}}
	if err := locate(ctx, x.Client, fresh, x.Policies); err != nil {
		return err
	} else if err := (comparer{x.Options, x.Snapshot}).compareAll(ctx, x.Client, fresh); err != nil {
		return err
	}
	s.Located, s.Done = fresh[0], false
	x.decide(s)
	return nil
}

// crdPatience is how long a CRD of this run may take to be served.
const crdPatience = 30 * time.Second

func (x *Executor) awaitKind(ctx context.Context, s *Step) (err error) {
	item := *s.Item // The stream may be used again.
	s.Item = &item
	for deadline := time.Now().Add(crdPatience); ; {
		item.Resource, err = x.Client.Resource(ctx, s.APIVersion, s.Kind)
		if !errors.Is(err, kube.ErrNotServed) || time.Now().After(deadline) || kube.Sleep(ctx, kube.PollInterval) != nil {
			return err
		}
	}
}
