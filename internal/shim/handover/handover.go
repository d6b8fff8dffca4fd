// Package handover moves live objects from one field manager to another: into precast's
// care from the Rollouts operator, and out of it. It writes nothing but objects' own metadata,
// so nothing restarts.
package handover

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// attempts bounds how often an object is read again because someone else wrote it first.
const attempts = 10

// An edit changes a fresh copy of an object's metadata, and says what the user should know.
type edit func(meta *metav1.ObjectMeta) (message string, err error)

// editor writes edits to a cluster.
type editor struct {
	client *kube.Client
	dryRun bool
	// action is reported for an object that changed.
	action apply.Action
}

// edit writes an object's metadata in one request, so a killed run leaves each object either
// wholly handed over or untouched. It starts again if the object changed since it was read.
func (e editor) edit(ctx context.Context, target apply.Located, change edit) apply.Result {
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
		result.Action, result.Message = e.action, message
		if err = e.client.EditMetadata(ctx, target.Resource, live.ObjectMeta, *edited, e.dryRun); err == nil {
			return result
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return failed(err)
		}
		if live, err = e.client.GetMetadata(ctx, target.Resource, live.Namespace, live.Name); err != nil {
			return failed(err)
		}
	}
	return failed(fmt.Errorf("someone else changed it during each of %d attempts: run again", attempts))
}

// each handles objects in parallel, and returns the results in the objects' order.
func each(targets []apply.Located, handle func(apply.Located) apply.Result) []apply.Result {
	results, indexes := make([]apply.Result, len(targets)), make([]int, len(targets))
	for i := range indexes {
		indexes[i] = i
	}
	kube.Each(indexes, func(i int) { results[i] = handle(targets[i]) })
	return results
}
