package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KindOf looks the kind of one resource up, which any client may.
func (c *Client) KindOf(ctx context.Context, resource schema.GroupVersionResource) (string, error) {
	if known, ok := c.served.Load(resource); ok {
		return known.(string), nil
	}
	var list metav1.APIResourceList
	if err := c.discover(ctx, resource.GroupVersion().String(), resource.Group == "", &list); err != nil {
		return "", fmt.Errorf("%s: %w", resource.GroupResource(), err)
	}
	for _, r := range list.APIResources {
		if r.Name == resource.Resource {
			c.served.Store(resource, r.Kind)
			return r.Kind, nil
		}
	}
	return "", fmt.Errorf("%s: %w", resource.GroupResource(), ErrNotServed)
}
