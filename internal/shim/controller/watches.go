package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"precast.dev/precast/internal/shim/kube"
)

// watches are the informers that the last pass asked for. The manager's own cache cannot tell
// a refused list from a slow one, and a kind that cannot be read must not hold up the rest.
type watches struct {
	client   *kube.Client
	lifetime context.Context
	// trigger is nil for Once, which only lists, and so needs no right to watch.
	trigger func()
	running map[watchKey]*watcher
	// kinds spares each pass the requests of discovery. A whole pass clears it.
	kinds map[schema.GroupKind]discovered
}

type discovered struct {
	resource kube.Resource
	err      error
}

func (w *watches) discover(ctx context.Context, kind schema.GroupKind) (kube.Resource, error) {
	found, isKnown := w.kinds[kind]
	if !isKnown {
		if found.resource, found.err = w.client.AnyVersion(ctx, kind.Group, kind.Kind); found.err == nil || errors.Is(found.err, kube.ErrNotServed) {
			w.kinds[kind] = found
		}
	}
	return found.resource, found.err
}

type watchKey struct {
	kube.Resource
	namespace string
	view      view
}

// view is how much of its objects a watch keeps, and which changes call for a reconcile.
type view interface {
	// trim cuts an object down before it is cached.
	trim(o metav1.Object)
	// matters has a nil before for a new object, and a nil after for a deleted one.
	matters(r kube.Resource, before, after metav1.Object) bool
}

type watcher struct {
	cache.SharedIndexInformer
	stop context.CancelFunc
	used bool
	// failure is why the last list or watch was refused, if it was.
	failure atomic.Pointer[error]
}

const syncTimeout = time.Minute

// read returns the objects of a kind in all namespaces, or no store if they cannot be listed. A refused list becomes a failure of the pass.
func (w *watches) read(ctx context.Context, group, kind string, v view, p *pass) (kube.Resource, cache.Store, error) {
	resource, err := w.discover(ctx, schema.GroupKind{Group: group, Kind: kind})
	if err != nil {
		return resource, nil, err
	}
	key := watchKey{Resource: resource, view: v}
	if w.trigger == nil {
		store, err := w.list(ctx, key, p)
		return resource, store, err
	}
	running := w.need(key)
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, syncTimeout, true, func(context.Context) (bool, error) {
		return running.HasSynced() || running.err() != nil, nil
	})
	switch refused := running.err(); {
	case apierrors.IsNotFound(refused):
		running.used, err = false, kube.ErrNotServed
	case err != nil:
		err = fmt.Errorf("the first list did not end within %s: %w", syncTimeout, err)
	case refused == nil && running.HasSynced():
		return resource, running.GetStore(), nil
	}
	return resource, nil, err
}

func (w *watches) list(ctx context.Context, key watchKey, p *pass) (cache.Store, error) {
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	err := pager.New(w.listWatch(key).ListWithContext).EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		key.view.trim(objectOf(o))
		return store.Add(o)
	})
	if apierrors.IsNotFound(err) {
		return nil, kube.ErrNotServed
	} else if err != nil {
		p.fail("reading "+key.GroupResource().String(), err)
		return nil, nil
	}
	return store, nil
}

// need starts a watch unless it runs, and keeps it until a pass no longer needs it.
func (w *watches) need(key watchKey) *watcher {
	if w.running[key] == nil {
		w.running[key] = w.start(key)
	}
	w.running[key].used = true
	return w.running[key]
}

// stopUnused ends a pass, and reports the watches that the server refused.
func (w *watches) stopUnused(p *pass) {
	for key, running := range w.running {
		if !running.used {
			running.stop()
			delete(w.running, key)
		} else if err := running.err(); err != nil && !apierrors.IsNotFound(err) {
			p.fail("reading "+key.GroupResource().String(), err)
		}
		running.used = false
	}
}

func (w *watches) start(key watchKey) *watcher {
	ctx, stop := context.WithCancel(w.lifetime)
	started := &watcher{stop: stop}
	started.SharedIndexInformer = newInformer(w.listWatch(key), &started.failure)
	changed := func(before, after any) {
		if key.view.matters(key.Resource, objectOf(before), objectOf(after)) {
			w.trigger()
		}
	}
	// These fail only on an informer that has been started.
	_ = started.SetTransform(func(o any) (any, error) { key.view.trim(objectOf(o)); return o, nil })
	_ = started.SetWatchErrorHandlerWithContext(func(context.Context, *cache.Reflector, error) {})
	_, _ = started.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { changed(nil, o) },
		UpdateFunc: changed,
		DeleteFunc: func(o any) { changed(o, nil) },
	})
	go started.RunWithContext(ctx)
	return started
}

func (w *watches) listWatch(key watchKey) *cache.ListWatch {
	if _, isSources := key.view.(sources); isSources { // Every other view needs only metadata.
		return kube.ListWatch(w.client.Objects(key.Resource, key.namespace), "")
	}
	return kube.ListWatch(w.client.Metadata(key.Resource, key.namespace), "")
}

// newInformer records the outcome of each list and watch in failure.
func newInformer(requests *cache.ListWatch, failure *atomic.Pointer[error]) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			found, err := requests.ListWithContext(ctx, opts)
			failure.Store(&err)
			return found, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			events, err := requests.WatchWithContext(ctx, opts)
			// A server may refuse to stream the first list, and is then asked for a plain one.
			if err == nil || opts.SendInitialEvents == nil {
				failure.Store(&err)
			}
			return events, err
		},
	}, nil, 0, cache.Indexers{})
}

func objectOf(event any) metav1.Object {
	if tombstone, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = tombstone.Obj
	}
	o, _ := event.(metav1.Object)
	return o
}

func (w *watcher) err() error { return *cmp.Or(w.failure.Load(), new(error)) }
