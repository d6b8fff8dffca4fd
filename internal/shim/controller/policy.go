package controller

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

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
	// AfterApply returns the status that is to be written to the sources.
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
	store    cache.Store
	managed  bool
}

// Update sets a source's status.
type Update struct {
	Source Source
	Status any
}

// send uses a merge patch, which cannot create its object, guarded by the resourceVersion that was rendered.
func (u Update) send(ctx context.Context, client *kube.Client) error {
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": u.Source.GetResourceVersion()}, "status": u.Status})
	if err == nil {
		_, err = kube.Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
			return client.Metadata(u.Source.resource, u.Source.ID.Namespace).
				Patch(ctx, u.Source.ID.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: kube.FieldManager}, "status")
		})
	}
	return err
}

func (r *reconciler) update(ctx context.Context, updates []Update, p *pass) {
	for i, err := range kube.Map(updates, func(u Update) error { return u.send(ctx, r.client) }) {
		switch id := updates[i].Source.ID; {
		case apierrors.IsNotFound(err):
		case apierrors.IsConflict(err):
			p.modified = append(p.modified, id)
		case err != nil:
			p.fail(id.String(), err)
		default:
			p.wroteStatus = true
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
