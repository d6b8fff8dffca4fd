// Package handover moves live objects from one field manager to another. It writes only their own metadata, so nothing restarts.
package handover

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// attempts bounds how often an object is read again because someone else wrote it first.
const attempts = 10

// Editor writes changes of metadata to a cluster.
type Editor struct {
	Client *kube.Client
	DryRun bool
	// Action is reported for an object that changed.
	Action apply.Action
}

// Edit writes an object's metadata in one request, so a killed run leaves each object either
// wholly handed over or untouched. It starts again if the object changed since it was read.
func (e Editor) Edit(ctx context.Context, target apply.Located, change func(*metav1.ObjectMeta) (message string, err error)) apply.Result {
	result := apply.Result{Object: target.ID, Source: target.Source, Action: apply.Unchanged}
	failed := func(err error) apply.Result {
		result.Action, result.Message = apply.Failed, err.Error()
		return result
	}
	live := target.Live
	for range attempts {
		if live == nil {
			result.Action, result.Message = apply.Skipped, "it is not in the cluster"
			return result
		}
		result.Object.Namespace, result.Object.Name = live.Namespace, live.Name
		edited := live.ObjectMeta.DeepCopy()
		message, err := change(edited)
		if err != nil {
			return failed(err)
		}
		if equality.Semantic.DeepEqual(edited, &live.ObjectMeta) {
			return result // After an attempt, that was this run's own write, whose reply was lost.
		}
		result.Action, result.Message = e.Action, message
		if err = e.Client.EditMetadata(ctx, target.Resource, live.ObjectMeta, *edited, e.DryRun); err == nil {
			return result
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return failed(err)
		}
		if live, err = e.Client.GetMetadata(ctx, target.Resource, live.Namespace, live.Name); err != nil {
			return failed(err)
		}
	}
	return failed(fmt.Errorf("someone else changed it during each of %d attempts: run again", attempts))
}

// CheckManager returns an error if a field manager cannot take the fields of the previous one.
func CheckManager(name, previous string) error {
	switch name {
	case "":
		return errors.New("a field manager needs a name, such as kubectl or argocd-controller")
	case previous:
		return fmt.Errorf("%q is the field manager that gives the fields up: name another", name)
	case sveltos.FieldManager:
		return fmt.Errorf("%q is Sveltos, whose next apply would remove all that it does not set itself: name another", name)
	}
	return metav1validation.ValidateFieldManager(name, field.NewPath("fieldManager")).ToAggregate()
}
