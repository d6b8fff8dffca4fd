package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
)

// candidates are the namespaces in which a caller's access is reviewed.
type candidates struct {
	unsorted func() []string
	known    func() bool
}

func newCandidates(ctx context.Context, opts Options) (*candidates, error) {
	if len(opts.Namespaces) > 0 {
		return &candidates{func() []string { return slices.Clone(opts.Namespaces) }, func() bool { return true }}, nil
	}
	client, err := metadata.NewForConfig(opts.Upstream)
	if err != nil {
		return nil, fmt.Errorf("watch namespaces: %w", err)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: selectNamespaces(client, opts.NamespaceSelector),
		ObjectType:    &metav1.PartialObjectMetadata{},
		Handler:       cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	return &candidates{store.ListKeys, informer.HasSynced}, nil
}

func selectNamespaces(client metadata.Interface, selector string) *cache.ListWatch {
	namespaces := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return namespaces.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return namespaces.Watch(ctx, options)
		},
	}
}

// names returns the namespaces in the API server's list order, which sorts by the key NAMESPACE/NAME: "o-b" comes before "o".
func (c *candidates) names() []string {
	names := c.unsorted()
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	return slices.Compact(names)
}
