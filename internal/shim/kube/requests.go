package kube

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/object"
)

// A decoded object takes some twenty times the memory of its metadata.
const pageSize, metadataPageSize = 250, 1000

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, r Resource, namespace, name string) (*unstructured.Unstructured, error) {
	return nilIfAbsent(Retry(ctx, func() (*unstructured.Unstructured, error) {
		return c.Objects(r, namespace).Get(ctx, name, metav1.GetOptions{})
	}))
}

// GetMetadata returns an object's metadata, or nil if there is no such object.
func (c *Client) GetMetadata(ctx context.Context, r Resource, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	return nilIfAbsent(Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
		return c.Metadata(r, namespace).Get(ctx, name, metav1.GetOptions{})
	}))
}

func nilIfAbsent[T any](found *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// List visits objects page by page, so that they need not all be in memory.
func (c *Client) List(ctx context.Context, r Resource, namespace string, opts metav1.ListOptions, visit func(*unstructured.Unstructured)) error {
	for opts.Limit = pageSize; ; {
		page, err := Retry(ctx, func() (*unstructured.UnstructuredList, error) { return c.Objects(r, namespace).List(ctx, opts) })
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(&item)
		}
		if opts.Continue = page.GetContinue(); opts.Continue == "" {
			return nil
		}
	}
}

// ListMetadata returns the metadata of all objects that the options select.
func (c *Client) ListMetadata(ctx context.Context, r Resource, namespace string, opts metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	all, fields := new(metav1.PartialObjectMetadataList), map[string]*metav1.FieldsV1{}
	for opts.Limit = metadataPageSize; ; {
		page, err := Retry(ctx, func() (*metav1.PartialObjectMetadataList, error) { return c.Metadata(r, namespace).List(ctx, opts) })
		if err != nil {
			return nil, err
		}
		shareFields(page.Items, fields)
		all.ResourceVersion, all.Items = page.ResourceVersion, append(all.Items, page.Items...)
		if opts.Continue = page.Continue; opts.Continue == "" {
			return all, nil
		}
	}
}

// shareFields keeps one copy of equal sets of managed fields, which are most of a fleet's metadata. They must not be changed in place.
func shareFields(items []metav1.PartialObjectMetadata, known map[string]*metav1.FieldsV1) {
	for _, item := range items {
		for i, entry := range item.ManagedFields {
			if entry.FieldsV1 == nil {
				continue
			}
			if text := entry.FieldsV1.GetRawString(); known[text] != nil {
				item.ManagedFields[i].FieldsV1 = known[text]
			} else {
				known[text] = entry.FieldsV1
			}
		}
	}
}

// Delete removes an object, guarded by its UID and resourceVersion. An object that is gone already is no error.
func (c *Client) Delete(ctx context.Context, r Resource, seen metav1.Object) error {
	opts := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(seen.GetUID()), ResourceVersion: new(seen.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	_, err := nilIfAbsent(Retry(ctx, func() (*struct{}, error) {
		return nil, c.Metadata(r, seen.GetNamespace()).Delete(ctx, seen.GetName(), opts)
	}))
	return err
}

// Apply is a server-side apply as FieldManager.
func (c *Client) Apply(ctx context.Context, r Resource, id object.ID, body []byte, force bool) (*Meta, error) {
	return Retry(ctx, func() (*Meta, error) {
		return c.Metadata(r, id.Namespace).Patch(ctx, id.Name, types.ApplyPatchType, body, applyOptions(force))
	})
}

// DryApply returns the object that Apply would store.
func (c *Client) DryApply(ctx context.Context, r Resource, id object.ID, body []byte, force bool) (*unstructured.Unstructured, error) {
	return Retry(ctx, func() (*unstructured.Unstructured, error) {
		return c.Objects(r, id.Namespace).Patch(ctx, id.Name, types.ApplyPatchType, body, applyOptions(force, metav1.DryRunAll))
	})
}

// applyOptions turns strict validation off. Server-side apply refuses unknown fields by itself,
// so it would only parse each body once more, for duplicate keys that it cannot have.
func applyOptions(force bool, dryRun ...string) metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: FieldManager, Force: &force, FieldValidation: metav1.FieldValidationIgnore, DryRun: dryRun}
}

// May reports whether the caller may do something. An empty name asks about every object.
func (c *Client) May(ctx context.Context, verb string, r Resource, namespace, name string) (bool, error) {
	review, err := Retry(ctx, func() (*authorizationv1.SelfSubjectAccessReview, error) {
		return c.authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Group: r.Group, Resource: r.Resource, Namespace: namespace, Name: name,
			}},
		}, metav1.CreateOptions{})
	})
	return err == nil && review.Status.Allowed, err
}
