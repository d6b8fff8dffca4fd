package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// outputs is the view of what is applied. It caches metadata alone.
type outputs struct {
	policies
	interest atomic.Pointer[interest]
}

type interest struct {
	objects    map[object.ID]bool
	identities map[Identity]bool
	// clusters are watched for creation and deletion, which decide whether their objects are applied.
	clusters map[object.ID]bool
}

// watchOutputs follows a stream's objects from now on. The applier reports the kinds that are not served.
func (r *reconciler) watchOutputs(ctx context.Context, stream *apply.Stream) {
	if r.watches.trigger == nil {
		return
	}
	wanted := &interest{objects: map[object.ID]bool{}, identities: map[Identity]bool{}, clusters: map[object.ID]bool{}}
	namespaces := map[schema.GroupKind]string{}
	include := func(id object.ID) {
		kind := schema.GroupKind{Group: id.Group, Kind: id.Kind}
		if namespace, seen := namespaces[kind]; seen && namespace != id.Namespace {
			id.Namespace = metav1.NamespaceAll
		}
		namespaces[kind] = id.Namespace
	}
	for _, item := range stream.Items {
		wanted.objects[item.ID] = true
		include(item.ID)
		if identity, ok := r.outputs.identify(item.ID, item.Label); ok {
			wanted.identities[identity], wanted.clusters[identity.Cluster] = true, true
			include(identity.Cluster)
		}
	}
	r.outputs.interest.Store(wanted)
	for kind, namespace := range namespaces {
		if resource, err := r.client.AnyVersion(ctx, kind.Group, kind.Kind); err == nil {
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

func (o *outputs) matters(r kube.Resource, before, after metav1.Object) bool {
	wanted, id := o.interest.Load(), r.ID(cmp.Or(after, before))
	isApplied := func(live metav1.Object) bool {
		if live == nil {
			return false
		}
		identity, isIdentified := o.identify(id, func(key string) string { return live.GetLabels()[key] })
		return wanted.objects[id] || isIdentified && wanted.identities[identity]
	}
	if before == nil || after == nil {
		return isApplied(before) || isApplied(after) || wanted.clusters[id]
	}
	changed := before.GetAnnotations()[digestKey] != after.GetAnnotations()[digestKey] ||
		slices.ContainsFunc(o.policies, func(p Policy) bool { return p.WatchesStatus != nil && p.WatchesStatus(id) })
	return changed && (isApplied(before) || isApplied(after))
}
