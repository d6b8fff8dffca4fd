package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/shim/kube"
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
		ListerWatcher: kube.ListWatch(client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}), opts.NamespaceSelector),
		ObjectType:    &metav1.PartialObjectMetadata{},
		Handler:       cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	return &candidates{store.ListKeys, informer.HasSynced}, nil
}

// names returns the namespaces in the API server's list order, which sorts by the key NAMESPACE/NAME: "o-b" comes before "o".
func (c *candidates) names() ([]string, error) {
	if !c.known() {
		return nil, apierrors.NewServiceUnavailable("precast proxy: the namespaces are not known yet; if this persists, allow the proxy to list and watch Namespaces")
	}
	names := c.unsorted()
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	return slices.Compact(names), nil
}
