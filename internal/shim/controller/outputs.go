package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// outputs is the view of what is applied. It caches metadata alone.
type outputs struct {
	policies
	interest atomic.Pointer[interest]

	mutex sync.Mutex
	// drifted are the units in which a watch has seen a change since the last pass began.
	drifted map[object.ID]bool
	// whole caches the objects whose status a policy reads. An entry is dropped when its object changes.
	whole sync.Map
}

// interest maps what is watched to its unit.
type interest struct {
	objects    map[object.ID]object.ID
	identities map[Identity]object.ID
	// clusters are watched for creation and deletion, which decide whether their objects are applied.
	clusters map[object.ID]object.ID
}

// watchOutputs follows a stream's objects from now on. The applier reports the kinds that are not served.
func (r *reconciler) watchOutputs(ctx context.Context, stream *apply.Stream) {
	if r.watches.trigger == nil {
		return
	}
	wanted := &interest{objects: map[object.ID]object.ID{}, identities: map[Identity]object.ID{}, clusters: map[object.ID]object.ID{}}
	namespaces := map[schema.GroupKind]string{}
	include := func(id object.ID) {
		kind := schema.GroupKind{Group: id.Group, Kind: id.Kind}
		if namespace, seen := namespaces[kind]; seen && namespace != id.Namespace {
			id.Namespace = metav1.NamespaceAll
		}
		namespaces[kind] = id.Namespace
	}
	for _, item := range stream.Items {
		unit := r.opts.Apply.UnitOf(item.ID, item.Source)
		wanted.objects[item.ID] = unit
		include(item.ID)
		if identity, ok := r.outputs.identify(item.ID, item.Label); ok {
			wanted.identities[identity], wanted.clusters[identity.Cluster] = unit, unit
			include(identity.Cluster)
		}
	}
	r.outputs.interest.Store(wanted)
	for kind, namespace := range namespaces {
		if resource, err := r.watches.discover(ctx, kind); err == nil {
			if !resource.Namespaced {
				namespace = ""
			}
			r.watches.need(watchKey{resource, namespace, &r.outputs})
		}
	}
}

// digestKey holds, in the cache only, a digest of all but the status.
const digestKey = "digest"

// trim drops the annotations too, since kubectl keeps a Secret's data in one.
func (*outputs) trim(o metav1.Object) {
	if o.GetManagedFields() == nil && o.GetAnnotations()[digestKey] != "" {
		return
	}
	digest := sha256.New()
	annotations := o.GetAnnotations()
	delete(annotations, "deployment.kubernetes.io/revision")
	_, _ = fmt.Fprint(digest, o.GetUID(), o.GetGeneration(), o.GetDeletionTimestamp() != nil, o.GetLabels(), annotations)
	if o.GetGeneration() == 0 {
		_, _ = fmt.Fprint(digest, o.GetResourceVersion())
	}
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource == "" {
			_, _ = fmt.Fprint(digest, entry.Manager, entry.FieldsV1.String())
		}
	}
	o.SetManagedFields(nil)
	o.SetAnnotations(map[string]string{digestKey: string(digest.Sum(nil))})
}

// matters also notes the units that have drifted. A change of status is no drift.
func (o *outputs) matters(r kube.Resource, before, after metav1.Object) bool {
	id := r.ID(cmp.Or(after, before))
	units := slices.Concat(o.unitsOf(id, before), o.unitsOf(id, after))
	isNewOrGone := before == nil || after == nil
	if unit, isCluster := o.interest.Load().clusters[id]; isCluster && isNewOrGone {
		units = append(units, unit)
	}
	o.whole.Delete(id)
	if !isNewOrGone && before.GetAnnotations()[digestKey] == after.GetAnnotations()[digestKey] {
		return len(units) > 0 && slices.ContainsFunc(o.policies, func(p Policy) bool { return p.WatchesStatus != nil && p.WatchesStatus(id) })
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.drifted == nil {
		o.drifted = map[object.ID]bool{}
	}
	for _, unit := range units {
		o.drifted[unit] = true
	}
	return len(units) > 0
}

// unitsOf returns the units that a live object belongs to, by its name and by its labels.
func (o *outputs) unitsOf(id object.ID, live metav1.Object) (units []object.ID) {
	if live == nil {
		return nil
	}
	wanted := o.interest.Load()
	if unit, isApplied := wanted.objects[id]; isApplied {
		units = append(units, unit)
	}
	identity, isIdentified := o.identify(id, func(key string) string { return live.GetLabels()[key] })
	if unit, isApplied := wanted.identities[identity]; isApplied && isIdentified {
		units = append(units, unit)
	}
	return units
}

func (o *outputs) takeDrifted() (units map[object.ID]bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	units, o.drifted = o.drifted, nil
	return units
}

// forget drops the cached copies of what a pass has planned, since the watch may not have reported its writes yet.
func (o *outputs) forget(report *apply.Report) {
	for _, result := range report.Results {
		o.whole.Delete(result.Object)
	}
}

func (r *reconciler) readWatched(ctx context.Context, apiVersion string, id object.ID) (*unstructured.Unstructured, error) {
	// The entry is there before the request, so that a change during it drops the entry.
	entry, _ := r.outputs.whole.LoadOrStore(id, new(atomic.Pointer[unstructured.Unstructured]))
	cached := entry.(*atomic.Pointer[unstructured.Unstructured])
	if live := cached.Load(); live != nil {
		return live, nil
	}
	resource, err := r.client.Resource(ctx, apiVersion, id.Kind)
	if err != nil {
		return nil, err
	}
	live, err := r.client.Get(ctx, resource, id.Namespace, id.Name)
	cached.Store(live)
	return live, err
}
