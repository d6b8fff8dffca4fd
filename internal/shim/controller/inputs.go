package controller

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/reload"
	"precast.dev/precast/schemas"
)

var sourceKinds = []schema.GroupKind{
	{Group: schemas.SveltosGroup, Kind: schemas.KindSveltosCluster},
	{Group: schemas.ClusterAPIGroup, Kind: schemas.KindCluster},
	{Group: schemas.RolloutsGroup, Kind: schemas.KindRolloutManager},
}

// overrideAnnotations are all of a cluster's annotations that a render reads or writes.
var overrideAnnotations = []string{
	sveltos.AgentOverrideAnnotation, sveltos.DriftOverrideAnnotation, sveltos.ApplierOverrideAnnotation, object.OriginalAnnotation,
}

// liveSource is a cluster or a RolloutManager, as cached. It must not be changed.
type liveSource struct {
	*unstructured.Unstructured
	id       object.ID
	resource kube.Resource
}

// input returns what a render is given of the source.
func (s liveSource) input() *object.Object {
	n := object.Desired(node.From(s.Object))
	if s.id.Group == schemas.ClusterAPIGroup {
		// Only metadata is read, which is the same in every version.
		n = node.With(n, node.String(schemas.ClusterAPIGroup+"/v1beta2"), "apiVersion")
	}
	if isManager(s.id) {
		// Here the annotation is the input, even if a render once wrote it, so there is no edit to undo.
		n = object.WithoutAnnotations(n, func(key string) bool { return key == object.OriginalAnnotation })
	}
	return object.New(n)
}

// sources is the view of clusters and managers.
type sources struct{}

func (sources) whole() bool { return true }

func (sources) trim(o metav1.Object) {
	annotations := o.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !slices.Contains(overrideAnnotations, key) && key != scope.Annotation && key != object.ExternalAnnotation
	})
	o.SetAnnotations(annotations)
	o.SetManagedFields(renderedBy(o))
	switch content := o.(*unstructured.Unstructured); content.GetKind() {
	case schemas.KindCluster:
		delete(content.Object, "spec")
		delete(content.Object, "status")
	case schemas.KindSveltosCluster:
		delete(content.Object, "status")
	}
}

// renderedBy returns the field managers that brought a render's edits to an object, without their fields.
// Those own the record of its keep marks or of its override. run writes the latter too, but with a patch and never an apply.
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
	spec := func(o metav1.Object) any { return o.(*unstructured.Unstructured).Object["spec"] }
	return before.GetUID() != after.GetUID() || !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) ||
		!reflect.DeepEqual(spec(before), spec(after))
}

// readSources also returns the kinds that could not be read, whose objects may well exist.
func (f *liveFleet) readSources(ctx context.Context, p *pass) (live []liveSource, unread []schema.GroupKind) {
	for _, kind := range sourceKinds {
		found, ok, err := f.readKind(ctx, kind)
		if errors.Is(err, kube.ErrNotServed) {
			p.absent = append(p.absent, kind.String())
		} else if err != nil {
			p.fail(kind.String(), err)
		}
		if live = append(live, found...); !ok {
			unread = append(unread, kind)
		}
	}
	return live, unread
}

func (f *liveFleet) readKind(ctx context.Context, kind schema.GroupKind) ([]liveSource, bool, error) {
	resource, err := f.client.AnyVersion(ctx, kind.Group, kind.Kind)
	if err != nil {
		return nil, false, err
	}
	w := f.watches.need(watchKey{Resource: resource, view: sources{}})
	if ok, err := w.synced(ctx); !ok {
		if apierrors.IsNotFound(w.err()) {
			w.used, err = false, kube.ErrNotServed
		}
		return nil, false, err
	}
	var live []liveSource
	for _, cached := range w.GetStore().List() {
		o := cached.(*unstructured.Unstructured)
		live = append(live, liveSource{o, idOf(resource, o), resource})
	}
	return live, true, nil
}

const discoveryInterval = 3 * time.Second

// awaitKinds asks for the kinds that were unread until they are served, which needs no right to read CRDs.
func (f *liveFleet) awaitKinds(ctx context.Context, trigger func()) {
	reload.Every(ctx, discoveryInterval, func() {
		unread := f.unread.Load()
		if unread != nil && slices.ContainsFunc(*unread, func(kind schema.GroupKind) bool { return f.canList(ctx, kind) }) {
			f.unread.CompareAndSwap(unread, nil)
			trigger()
		}
	})
}

func (f *liveFleet) canList(ctx context.Context, kind schema.GroupKind) bool {
	resource, err := f.client.AnyVersion(ctx, kind.Group, kind.Kind)
	if err != nil {
		return false
	}
	_, err = f.client.Metadata(resource, "").List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil
}
