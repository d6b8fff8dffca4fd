package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/shim/kube"
)

// watches are the informers that the last pass asked for. The manager's own cache cannot tell
// a refused list from a slow one, and a kind that cannot be read must not hold up the rest.
type watches struct {
	client   *kube.Client
	lifetime context.Context
	trigger  func()
	running  map[watchKey]*watcher
	// listOnly fills each cache from one list, which needs no right to watch.
	listOnly bool
}

type watchKey struct {
	kube.Resource
	namespace string
	view      view
}

// view is how much of its objects a watch keeps, and which changes call for a reconcile.
type view interface {
	// whole is false for a watch of metadata alone.
	whole() bool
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

func newWatches(client *kube.Client) *watches {
	return &watches{client: client, running: map[watchKey]*watcher{}}
}

// listOnce makes the next pass list all that it needs afresh, and follow nothing.
func (w *watches) listOnce(lifetime context.Context) {
	w.lifetime, w.trigger, w.listOnly = lifetime, func() {}, true
	clear(w.running)
}

// silentWatch stays open without asking the server, so that the informer does not list again.
//
//nolint:unparam // It stands in for a client's Watch.
func silentWatch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return watch.NewFake(), nil
}

// plainLists tells client-go not to ask for the first list as a watch.
type plainLists bool

func (p plainLists) IsWatchListSemanticsUnSupported() bool { return bool(p) }

// need starts a watch unless it runs, and keeps it until a pass no longer needs it.
func (w *watches) need(key watchKey) *watcher {
	if w.running[key] == nil {
		w.running[key] = w.start(key)
	}
	w.running[key].used = true
	return w.running[key]
}

func (w *watches) endPass(p *pass) {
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
	started.SharedIndexInformer = w.informer(key, started)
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

func (w *watches) informer(key watchKey, owner *watcher) cache.SharedIndexInformer {
	objects, metadata := w.client.Objects(key.Resource, key.namespace), w.client.Metadata(key.Resource, key.namespace)
	var example runtime.Object = new(metav1.PartialObjectMetadata)
	list := func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return metadata.List(ctx, opts)
	}
	follow := metadata.Watch
	if key.view.whole() {
		example, follow = new(unstructured.Unstructured), objects.Watch
		list = func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, opts)
		}
	}
	listOnly := w.listOnly
	if listOnly {
		follow = silentWatch
	}
	functions := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			if listOnly {
				opts.ResourceVersion = "" // No event will correct a list from the server's cache.
			}
			found, err := list(ctx, opts)
			owner.failure.Store(&err)
			return found, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			events, err := follow(ctx, opts)
			// A server may refuse to stream the first list, and is then asked for a plain one.
			if err == nil || opts.SendInitialEvents == nil {
				owner.failure.Store(&err)
			}
			return events, err
		},
	}
	return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(functions, plainLists(listOnly)), example, 0, cache.Indexers{})
}

func objectOf(event any) metav1.Object {
	if tombstone, ok := event.(cache.DeletedFinalStateUnknown); ok {
		event = tombstone.Obj
	}
	o, _ := event.(metav1.Object)
	return o
}

func (w *watcher) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

const syncTimeout = time.Minute

// synced waits for the first list, and reports whether the cache can be trusted.
func (w *watcher) synced(ctx context.Context) (bool, error) {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, syncTimeout, true, func(context.Context) (bool, error) {
		return w.HasSynced() || w.err() != nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the first list took more than %s", syncTimeout)
	}
	return err == nil && w.HasSynced() && w.err() == nil, err
}
