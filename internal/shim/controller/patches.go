package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// patches watches the names and versions of all ConfigMaps, and fetches only those that a render looks for.
type patches struct {
	client  *kube.Client
	watches *watches
	wanted  atomic.Pointer[map[object.ID][]object.ID]
	fetched map[object.ID]fetchedPatch
}

type fetchedPatch struct {
	*object.Object
	version string
}

func (*patches) whole() bool { return false }

func (*patches) trim(o metav1.Object) {
	o.SetAnnotations(nil)
	o.SetLabels(nil)
	o.SetManagedFields(nil)
}

func (c *patches) matters(r kube.Resource, before, after metav1.Object) bool {
	if after == nil {
		after = before
	}
	_, wanted := (*c.wanted.Load())[idOf(r, after)]
	return wanted
}

// read returns those of the wanted ConfigMaps that it can. The render holds back the readers of the rest.
func (c *patches) read(ctx context.Context, wanted map[object.ID][]object.ID, config *config, p *pass) ([]*object.Object, error) {
	var found []*object.Object
	for id := range wanted {
		if local := config.LocalPatch(id); local != nil {
			found = append(found, local)
			delete(wanted, id)
		}
	}
	c.wanted.Store(&wanted)
	w := c.watches.need(watchKey{Resource: kube.ConfigMaps, view: c})
	if ok, err := w.synced(ctx); !ok {
		return nil, err
	}
	var mutex sync.Mutex
	current := map[object.ID]fetchedPatch{}
	kube.Each(slices.Collect(maps.Keys(wanted)), func(id object.ID) {
		patch, err := c.fetch(ctx, w.GetStore(), id)
		if err != nil {
			p.fail(id.String(), err)
		} else if patch.Object != nil {
			mutex.Lock()
			defer mutex.Unlock()
			current[id], found = patch, append(found, patch.Object)
		}
	})
	c.fetched = current
	return found, nil
}

func (c *patches) fetch(ctx context.Context, seen cache.Store, id object.ID) (fetchedPatch, error) {
	cached, exists, err := seen.GetByKey(cache.NewObjectName(id.Namespace, id.Name).String())
	if !exists {
		return fetchedPatch{}, err
	}
	if known := c.fetched[id]; known.version == objectOf(cached).GetResourceVersion() {
		return known, nil
	}
	live, err := c.client.Get(ctx, kube.ConfigMaps, id.Namespace, id.Name)
	if live == nil {
		return fetchedPatch{}, err
	}
	return fetchedPatch{object.New(object.Desired(node.From(live.Object))), live.GetResourceVersion()}, nil
}
