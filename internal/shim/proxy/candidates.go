package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
)

// candidates are the namespaces in which a caller's access is reviewed.
type candidates struct {
	fixed    []string
	selected cache.Store // nil without a selector
	known    func() bool
}

func newCandidates(ctx context.Context, opts Options) (*candidates, error) {
	if len(opts.Namespaces) == 0 && opts.NamespaceSelector == "" {
		return nil, errors.New("no namespaces to merge: name some, or give a namespace selector")
	}
	for _, name := range opts.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace name: use at most 63 lower-case letters, digits and inner hyphens", name)
		}
	}
	c := &candidates{fixed: slices.Clone(opts.Namespaces), known: func() bool { return true }}
	if opts.NamespaceSelector == "" {
		return c, nil
	}
	if _, err := labels.Parse(opts.NamespaceSelector); err != nil {
		return nil, fmt.Errorf("namespace selector %q: %w", opts.NamespaceSelector, err)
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
	c.selected, c.known = store, informer.HasSynced
	return c, nil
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

// names is in the server's order, which is that of the keys NAMESPACE/NAME:
// "o-b" comes before "o".
func (c *candidates) names() []string {
	names := slices.Clone(c.fixed)
	if c.selected != nil {
		names = append(names, c.selected.ListKeys()...)
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	return slices.Compact(names)
}
