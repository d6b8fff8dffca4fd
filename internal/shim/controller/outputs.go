package controller

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// outputs is the view of what is applied. It caches metadata alone.
type outputs struct {
	client   *kube.Client
	watches  *watches
	interest atomic.Pointer[interest]
}

type interest struct {
	objects map[object.ID]bool
	// agents have whatever name Sveltos gave them.
	agents map[sveltos.Identity]bool
	// clusters decide, by being there, whether their agents are.
	clusters map[object.ID]bool
}

// watch follows a stream's objects from now on. What the server does not serve is the applier's to report.
func (o *outputs) watch(ctx context.Context, stream *apply.Stream) {
	wanted := &interest{objects: map[object.ID]bool{}, agents: map[sveltos.Identity]bool{}, clusters: map[object.ID]bool{}}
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
		if item.Agent != nil {
			wanted.agents[*item.Agent], wanted.clusters[item.Agent.Cluster] = true, true
			include(item.Agent.Cluster)
		}
	}
	o.interest.Store(wanted)
	for kind, namespace := range namespaces {
		if resource, err := o.client.AnyVersion(ctx, kind.Group, kind.Kind); err == nil {
			if !resource.Namespaced {
				namespace = ""
			}
			o.watches.need(watchKey{resource, namespace, o})
		}
	}
}

func (*outputs) whole() bool { return false }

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
	wanted := o.interest.Load()
	if before == nil || after == nil {
		return wanted.has(r, before) || wanted.has(r, after) || wanted.clusters[idOf(r, before)] || wanted.clusters[idOf(r, after)]
	}
	// A manager's status follows that of its Deployment.
	changed := before.GetAnnotations()[digestKey] != after.GetAnnotations()[digestKey] || idOf(r, after) == controllerOf(after.GetNamespace())
	return changed && (wanted.has(r, before) || wanted.has(r, after))
}

func (i *interest) has(r kube.Resource, o metav1.Object) bool {
	if o == nil {
		return false
	}
	identity, isAgent := sveltos.IdentityOf(func(key string) string { return o.GetLabels()[key] })
	return i.objects[idOf(r, o)] || isAgent && i.agents[identity]
}

func idOf(r kube.Resource, o metav1.Object) object.ID {
	if o == nil {
		return object.ID{}
	}
	return object.ID{Group: r.Group, Kind: r.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}
