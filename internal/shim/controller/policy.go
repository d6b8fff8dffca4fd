package controller

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// Policy is what a generator needs of the controller beyond its definition. Every field is optional.
type Policy struct {
	// FieldManager is that of an operator that forces its own values back, so the controller never forces a conflict with it.
	FieldManager string
	// Identify recognises an object by its labels, since its live name may not be the rendered one.
	Identify func(id object.ID, label func(key string) string) (Identity, bool)
	// WatchesStatus picks the applied objects whose status changes start a reconcile.
	WatchesStatus func(id object.ID) bool
	// Inputs returns further inputs, of kinds that no cluster serves, that the live sources stand for.
	Inputs func(sources []*object.Object) []*object.Object
	// AfterApply returns what is to be written back to the sources.
	AfterApply func(ctx context.Context, applied Applied) []Update
}

// Identity is a cluster's one object of a feature.
type Identity struct {
	Cluster object.ID
	Feature string
}

// Applied is a render of the live sources, and the outcome of applying it.
type Applied struct {
	// Sources are those that the controller manages, in its shard.
	Sources []Source
	Render  render.Isolated
	Report  *apply.Report
	// Err is why the apply stopped early, if it did.
	Err error
	// Fail records a failure, so that the reconcile is retried. It is safe for concurrent use.
	Fail func(subject string, err error)
	// Read returns an object that WatchesStatus picks, or nil. It makes a request only if the object has changed.
	Read func(ctx context.Context, apiVersion string, id object.ID) (*unstructured.Unstructured, error)
}

// Source is a live input, as cached. It must not be changed.
type Source struct {
	*unstructured.Unstructured
	ID       object.ID
	resource kube.Resource
	managed  bool
}

// Update sets a source's status, or else its annotations, where nil removes one. Message describes those in the report.
type Update struct {
	Source      Source
	Status      any
	Annotations map[string]*string
	Message     string
}

// send uses a merge patch, which cannot create its object, guarded by the resourceVersion that was rendered.
func (r *reconciler) send(ctx context.Context, u Update) error {
	metadata, subresource := map[string]any{"resourceVersion": u.Source.GetResourceVersion()}, []string{}
	patch := map[string]any{"metadata": metadata}
	if u.Status != nil {
		patch["status"], subresource = u.Status, []string{"status"}
	} else {
		metadata["annotations"] = u.Annotations
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	patched, err := kube.Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
		return r.client.Metadata(u.Source.resource, u.Source.ID.Namespace).
			Patch(ctx, u.Source.ID.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: kube.FieldManager}, subresource...)
	})
	if err == nil && u.Status == nil {
		r.ownEdits.Store(u.Source.ID, [2]string{u.Source.GetResourceVersion(), patched.ResourceVersion})
	}
	return err
}

func (r *reconciler) update(ctx context.Context, updates []Update, p *pass) {
	for i, err := range kube.Map(updates, func(u Update) error { return r.send(ctx, u) }) {
		switch u := updates[i]; {
		case apierrors.IsNotFound(err):
		case apierrors.IsConflict(err):
			p.modified = append(p.modified, u.Source.ID)
		case err != nil:
			p.fail(u.Source.ID.String(), err)
		case u.Status != nil:
			p.wroteStatus = true
		default:
			p.annotated, p.results = true, append(p.results, apply.Result{Object: u.Source.ID, Action: apply.Updated, Message: u.Message})
		}
	}
}

type policies []Policy

func (all policies) identify(id object.ID, label func(string) string) (Identity, bool) {
	for _, policy := range all {
		if policy.Identify != nil {
			if identity, ok := policy.Identify(id, label); ok {
				return identity, true
			}
		}
	}
	return Identity{}, false
}
