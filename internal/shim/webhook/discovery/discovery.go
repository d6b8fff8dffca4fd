// Package discovery follows the plugins that a cluster announces in veradco's two ways: by labelled Services and by VeradcoPlugin objects.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// syncTimeout limits the wait for the first lists.
const syncTimeout = 30 * time.Second

var (
	services = kube.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "services"}, Kind: "Service"}
	plugins  = kube.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: admission.PluginGroup, Version: admission.PluginVersion, Resource: admission.PluginResource},
		Kind:                 admission.PluginKind,
	}
)

// Options say what to follow.
type Options struct {
	Client                   *kube.Client
	Services, VeradcoPlugins bool
	Log                      *slog.Logger
}

// Watcher knows the announced plugins. It is safe for concurrent use.
type Watcher struct {
	opts              Options
	services, plugins cache.Store
	// changed wakes the loop that asks the Services.
	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex   sync.Mutex
	answers map[endpoint]answer
}

// Start returns once it has listed the objects and asked each Service, so that no replica serves with fewer plugins than it could know.
func Start(ctx context.Context, opts Options) (*Watcher, error) {
	w := &Watcher{opts: opts, changed: make(chan struct{}, 1)}
	ctx, w.stop = context.WithCancel(ctx)
	var errs [2]error
	w.services, errs[0] = w.watch(ctx, opts.Services, services, admission.DiscoveryLabel)
	w.plugins, errs[1] = w.watch(ctx, opts.VeradcoPlugins, plugins, "")
	if err := errors.Join(errs[:]...); err != nil {
		w.Close()
		return nil, err
	}
	w.askServices(ctx)
	w.running.Go(func() { w.keepAsking(ctx) })
	return w, nil
}

// Close ends the watches.
func (w *Watcher) Close() {
	w.stop()
	w.running.Wait()
}

// watch returns the store of one kind, which stays empty if the kind is not wanted.
func (w *Watcher) watch(ctx context.Context, wanted bool, resource kube.Resource, selector string) (cache.Store, error) {
	if !wanted {
		return cache.NewStore(cache.MetaNamespaceKeyFunc), nil
	}
	objects := w.opts.Client.Objects(resource, admission.DiscoveryNamespace)
	starting, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// An informer would retry a refusal in silence.
	_, err := objects.List(starting, metav1.ListOptions{LabelSelector: selector, Limit: 1})
	isServed := !apierrors.IsNotFound(err)
	if err != nil && isServed {
		return nil, fmt.Errorf("discovery lists and watches %s in %s: %w", resource.Resource, admission.DiscoveryNamespace, err)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: kube.ListWatch(objects, selector),
		ObjectType:    new(unstructured.Unstructured),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { w.wake() }, UpdateFunc: func(_, _ any) { w.wake() }, DeleteFunc: func(any) { w.wake() },
		},
	})
	w.running.Go(func() { informer.RunWithContext(ctx) })
	if !isServed {
		w.opts.Log.Warn("no plugins of this kind are read until its CustomResourceDefinition is installed", "kind", resource.Kind)
	} else if !cache.WaitForCacheSync(starting.Done(), informer.HasSynced) {
		return nil, fmt.Errorf("discovery got no list of %s in %s within %s", resource.Resource, admission.DiscoveryNamespace, syncTimeout)
	}
	return store, nil
}

func (w *Watcher) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// Entries returns those of the Services and then those of the VeradcoPlugins, each by name, whenever they came.
// Silent is the number of Services that have never answered.
func (w *Watcher) Entries() (entries []admission.Discovered, silent int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, service := range byName(w.services) {
		at := endpointOf(service)
		if a := w.answers[at]; a.received {
			entries = append(entries, admission.Discovered{Origin: idOf(service, services), Text: a.text, Address: at.address})
		} else {
			silent++
		}
	}
	for _, plugin := range byName(w.plugins) {
		text, _, _ := unstructured.NestedString(plugin.Object, "spec", "plugin") // The chain refuses an empty entry.
		entries = append(entries, admission.Discovered{Origin: idOf(plugin, plugins), Text: text})
	}
	return entries, silent
}

func idOf(o *unstructured.Unstructured, resource kube.Resource) object.ID {
	return object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// byName leaves out what is being deleted, so that a finalizer cannot keep a plugin in force.
func byName(store cache.Store) (objects []*unstructured.Unstructured) {
	for _, item := range store.List() {
		if o := item.(*unstructured.Unstructured); o.GetDeletionTimestamp() == nil {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}
