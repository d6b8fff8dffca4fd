package webhook

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/shim/kube"
)

// parent reads the object that is being scaled. A cache would need the right to list, and memory for every workload.
func (o Options) parent(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*node.Node, error) {
	client, err := o.Connect()
	if err != nil {
		return nil, err
	}
	live, err := client.Objects(kube.Resource{GroupVersionResource: resource, Namespaced: namespace != ""}, namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return node.From(live.Object), nil
}

func (o Options) kind(ctx context.Context, resource schema.GroupVersionResource) (string, error) {
	client, err := o.Connect()
	if err != nil {
		return "", err
	}
	return client.KindOf(ctx, resource)
}
