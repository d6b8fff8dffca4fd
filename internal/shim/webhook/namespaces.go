package webhook

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/shim/kube"
)

var namespaceResource = kube.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, Kind: "Namespace"}

// namespaceCache serves namespaceObject to one loaded policy. It watches from the first read until stop.
type namespaceCache struct {
	connect func() (*kube.Client, error)
	store   func() (cache.Store, error)
	stop    context.CancelFunc
}

// cachedNamespace is a Namespace as an expression sees it, with the metadata that the store needs.
type cachedNamespace struct {
	metav1.ObjectMeta
	tree *node.Node
}

func newNamespaceCache(ctx context.Context, connect func() (*kube.Client, error)) *namespaceCache {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx)) // So a cache that is never read needs no stop.
	return &namespaceCache{connect: connect, stop: stop, store: sync.OnceValues(func() (cache.Store, error) {
		client, err := connect()
		if err != nil {
			return nil, err
		}
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: kube.ListWatch(client.Objects(namespaceResource, ""), ""),
			ObjectType:    &unstructured.Unstructured{}, Handler: cache.ResourceEventHandlerFuncs{},
			Transform: func(item any) (any, error) {
				if live, isLive := item.(*unstructured.Unstructured); isLive {
					return newCachedNamespace(live), nil
				}
				return item, nil
			},
		})
		go informer.RunWithContext(ctx)
		return store, nil
	})}
}

func newCachedNamespace(live *unstructured.Unstructured) *cachedNamespace {
	meta := metav1.ObjectMeta{Name: live.GetName(), ResourceVersion: live.GetResourceVersion(), DeletionTimestamp: live.GetDeletionTimestamp()}
	live.SetManagedFields(nil) // The tree would keep their text alive.
	return &cachedNamespace{meta, admission.NamespaceObject(node.From(live.Object))}
}

// get asks the API server where the watch may be behind: for a Namespace that it lacks, or that may have been deleted and made again.
func (c *namespaceCache) get(ctx context.Context, r *admission.Request) (*node.Node, error) {
	store, err := c.store()
	if err != nil {
		return nil, err
	}
	item, _, _ := store.GetByKey(r.Namespace) // A store in memory does not fail.
	if cached, found := item.(*cachedNamespace); found && cached.DeletionTimestamp == nil {
		return cached.tree, nil
	}
	client, err := c.connect()
	if err != nil {
		return nil, err
	}
	live, err := client.Get(ctx, namespaceResource, "", r.Namespace)
	if err != nil {
		return nil, err
	} else if live == nil {
		return nil, errors.New("it does not exist")
	}
	return newCachedNamespace(live).tree, nil
}
