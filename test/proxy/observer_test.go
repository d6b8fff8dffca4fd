package proxy_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// source is what typed, dynamic and metadata clients have in common.
type source[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// listMode chooses for one informer what KUBE_FEATURE_WatchListClient chooses for a process.
type listMode struct{ streaming bool }

func (m listMode) IsWatchListSemanticsUnSupported() bool { return !m.streaming }

// observer is a client-go informer and what it reported.
type observer struct {
	cache.SharedIndexInformer
	reports journal[string]
}

// observe returns a synced informer. Its watches last for watchSeconds, unless that is 0.
func observe[L runtime.Object](t *testing.T, from source[L], example runtime.Object, streaming bool, watchSeconds int64) *observer {
	t.Helper()
	functions := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return from.List(ctx, o) },
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			if watchSeconds > 0 {
				o.TimeoutSeconds = &watchSeconds
			}
			return from.Watch(ctx, o)
		},
	}
	lister := cache.ToListWatcherWithWatchListSemantics(functions, listMode{streaming})
	o := &observer{SharedIndexInformer: cache.NewSharedIndexInformer(lister, example, 0, nil)}
	handler, err := o.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { o.reports.add("add " + versioned(added.(metav1.Object))) },
		UpdateFunc: func(_, updated any) { o.reports.add("update " + versioned(updated.(metav1.Object))) },
		DeleteFunc: func(deleted any) {
			key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(deleted)
			o.reports.add("delete " + key)
		},
	})
	noError(t, err)
	go o.RunWithContext(logr.NewContext(t.Context(), logr.Discard()))
	awaitThat(t, "the informer is synced", handler.HasSynced)
	return o
}

func observeConfigMaps(t *testing.T, client kubernetes.Interface, streaming bool) *observer {
	t.Helper()
	return observe(t, client.CoreV1().ConfigMaps(""), &corev1.ConfigMap{}, streaming, 0)
}

func (o *observer) cached() []string {
	var all []string
	for _, item := range o.GetStore().List() {
		all = append(all, versioned(item.(metav1.Object)))
	}
	slices.Sort(all)
	return all
}

func (o *observer) has(key string) bool {
	_, found, _ := o.GetStore().GetByKey(key)
	return found
}

func (o *observer) awaitCache(t *testing.T, want []string) {
	t.Helper()
	await(t, func() error { return difference(o.cached(), want) })
}

func (r *rig) list(t *testing.T, options metav1.ListOptions) *corev1.ConfigMapList {
	t.Helper()
	list, err := r.client.CoreV1().ConfigMaps("").List(t.Context(), options)
	noError(t, err)
	return list
}

func (r *rig) watch(t *testing.T, options metav1.ListOptions) watch.Interface {
	t.Helper()
	stream, err := r.client.CoreV1().ConfigMaps("").Watch(t.Context(), options)
	noError(t, err)
	t.Cleanup(stream.Stop)
	return stream
}

// nextEvent returns the zero event once the stream has ended.
func nextEvent(t *testing.T, stream watch.Interface) watch.Event {
	t.Helper()
	select {
	case event := <-stream.ResultChan():
		return event
	case <-time.After(longestWait):
		t.Fatalf("no event in %v", longestWait)
		return watch.Event{}
	}
}

func expectExpired(t *testing.T, stream watch.Interface) {
	t.Helper()
	event := nextEvent(t, stream)
	if event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Fatalf("got %s %v, want an ERROR event with 410 Expired", event.Type, event.Object)
	}
}
