package controller

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/kube"
)

// references is the view of the kinds that sources refer to. It caches names and versions, and only the objects that a render reads are fetched.
type references struct {
	wanted  atomic.Pointer[generate.Readers]
	fetched map[object.ID]*unstructured.Unstructured
}

func (*references) trim(o metav1.Object) {
	o.SetAnnotations(nil)
	o.SetLabels(nil)
	o.SetManagedFields(nil)
}

func (c *references) matters(r kube.Resource, before, after metav1.Object) bool {
	_, wanted := (*c.wanted.Load())[r.ID(cmp.Or(after, before))]
	return wanted
}

// readReferences returns those of the wanted objects that it can read. The render holds back the sources that need the rest.
func (r *reconciler) readReferences(ctx context.Context, wanted generate.Readers, config *config, p *pass) (found []*object.Object, err error) {
	byKind := map[object.ID][]object.ID{}
	for id := range wanted {
		if local := config.LocalPatch(id); local != nil {
			found = append(found, local)
			delete(wanted, id)
		} else {
			kind := object.ID{Group: id.Group, Kind: id.Kind}
			byKind[kind] = append(byKind[kind], id)
		}
	}
	r.references.wanted.Store(&wanted)
	fetched := map[object.ID]*unstructured.Unstructured{}
	for kind, ids := range byKind {
		resource, store, err := r.watches.read(ctx, kind.Group, kind.Kind, &r.references, p)
		if err != nil && !errors.Is(err, kube.ErrNotServed) {
			return nil, err
		} else if store == nil {
			continue
		}
		for i, live := range kube.Map(ids, func(id object.ID) *unstructured.Unstructured { return r.fetch(ctx, resource, store, id, p) }) {
			if live != nil {
				fetched[ids[i]], found = live, append(found, object.New(object.Desired(node.From(live.Object))))
			}
		}
	}
	r.references.fetched = fetched
	return found, nil
}

func (r *reconciler) fetch(ctx context.Context, resource kube.Resource, store cache.Store, id object.ID, p *pass) *unstructured.Unstructured {
	cached, exists, _ := store.GetByKey(cache.NewObjectName(id.Namespace, id.Name).String()) // A store in memory cannot fail.
	if !exists {
		return nil
	} else if known := r.references.fetched[id]; known != nil && known.GetResourceVersion() == objectOf(cached).GetResourceVersion() {
		return known
	}
	live, err := r.client.Get(ctx, resource, id.Namespace, id.Name)
	if err != nil {
		p.fail(id.String(), err)
	}
	return live
}
