package controller

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/reload"
)

// input returns the source as an input of a render.
func (s Source) input() *object.Object {
	n := object.Desired(node.From(s.Object))
	if kind := registry.KindOf(s.ID); kind.MetadataOnly && !slices.Contains(kind.Versions, object.Version(s.GetAPIVersion())) {
		// Metadata is the same in every version.
		n = node.With(n, node.String(kind.APIVersion()), "apiVersion")
	}
	return object.New(n)
}

// sources is the view of the kinds that the generators read.
type sources struct {
	// whole keeps the annotations and the spec that no generator reads, for the templates of Patches.
	whole bool
}

func (v sources) trim(o metav1.Object) {
	content := o.(*unstructured.Unstructured)
	id := object.ID{Group: object.Group(content.GetAPIVersion()), Kind: content.GetKind()}
	kind, annotations := registry.KindOf(id), o.GetAnnotations()
	read := slices.Concat(kind.References, kind.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		if key == object.OriginalAnnotation {
			return len(kind.References) == 0 // run edits only references. Any other edit of a render counts as input here.
		}
		isOurs := key == object.ExternalAnnotation || key == generate.WaveAnnotation || key == apply.BatchKey
		return !v.whole && len(read) > 0 && !slices.Contains(read, key) && !isOurs
	})
	o.SetAnnotations(annotations)
	o.SetManagedFields(renderedBy(o))
	if kind.MetadataOnly && !v.whole {
		delete(content.Object, "spec")
	}
	if fleet.IsCluster(id) { // There are many, and no policy writes their status.
		delete(content.Object, "status")
	}
}

// renderedBy returns the field managers that applied a render's output to an object, without their fields. They own
// the annotations in which a render records its edits. run writes one of those too, but with an update and never an apply.
func renderedBy(o metav1.Object) []metav1.ManagedFieldsEntry {
	var managers []metav1.ManagedFieldsEntry
	for _, entry := range o.GetManagedFields() {
		isRun := entry.Manager == kube.FieldManager && entry.Operation == metav1.ManagedFieldsOperationUpdate
		isTrimmed := entry.FieldsV1 == nil
		if !isRun && (isTrimmed || owns(entry, object.OriginalAnnotation) || owns(entry, keep.ProtectedAnnotation)) {
			managers = append(managers, metav1.ManagedFieldsEntry{Manager: entry.Manager, Operation: entry.Operation})
		}
	}
	return managers
}

func owns(entry metav1.ManagedFieldsEntry, annotation string) bool {
	return strings.Contains(entry.FieldsV1.GetRawString(), `"f:`+annotation+`"`)
}

func (sources) matters(_ kube.Resource, before, after metav1.Object) bool {
	if before == nil || after == nil {
		return true
	}
	spec := func(o metav1.Object) any {
		fields := maps.Clone(o.(*unstructured.Unstructured).Object)
		maps.DeleteFunc(fields, func(key string, _ any) bool { return key == "metadata" || key == "status" })
		return fields
	}
	return before.GetUID() != after.GetUID() || !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		!reflect.DeepEqual(spec(before), spec(after))
}

// readSources also returns the kinds that could not be listed, whose objects may well exist.
func (r *reconciler) readSources(ctx context.Context, wholeClusters bool, p *pass) (live []Source, unread []generate.Kind) {
	for _, kind := range registry.ServedKinds() {
		view := sources{whole: wholeClusters && fleet.IsCluster(object.ID{Group: kind.Group, Kind: kind.Name})}
		resource, store, err := r.watches.read(ctx, kind.Group, kind.Name, view, p)
		if name := kind.Name + "." + kind.Group; errors.Is(err, kube.ErrNotServed) {
			p.absent = append(p.absent, name)
		} else if err != nil {
			p.fail(name, err)
		}
		if store == nil {
			unread = append(unread, kind)
			continue
		}
		for _, cached := range store.List() {
			live = append(live, Source{Unstructured: cached.(*unstructured.Unstructured), ID: resource.ID(objectOf(cached)), resource: resource, store: store})
		}
	}
	return live, unread
}

const discoveryInterval = 3 * time.Second

// awaitKinds polls the unread kinds until one can be listed, which needs no right to watch CRDs.
func (r *reconciler) awaitKinds(ctx context.Context, trigger func()) {
	canList := func(kind generate.Kind) bool {
		resource, err := r.client.AnyVersion(ctx, kind.Group, kind.Name)
		if err == nil {
			_, err = r.client.Metadata(resource, "").List(ctx, metav1.ListOptions{Limit: 1})
		}
		return err == nil
	}
	reload.Every(ctx, discoveryInterval, func() {
		if unread := r.unread.Load(); unread != nil && slices.ContainsFunc(*unread, canList) {
			r.unread.CompareAndSwap(unread, nil)
			trigger()
		}
	})
}
