package apply

import (
	"context"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// An override is named after its content, so two sets can render the same one. The first to apply it owns it,
// and each of the others adds a label of its own, whose value is the ID of its record. A set that no longer
// wants the override removes its labels, and the last one deletes it.
const shareLabelPrefix = object.KeyPrefix + "shared-"

func (rec *record) shareLabel() string { return shareLabelPrefix + shortDigest([]byte(rec.set)) }

// isOverride goes by the source, since the user chooses how the name starts.
func isOverride(id object.ID, source string) bool {
	return id.Is("", "ConfigMap") && strings.HasPrefix(source, schemas.KindRenderConfig+"/")
}

func (item *Item) isOverride() bool { return isOverride(item.ID, item.Source) }

func (s *stale) isOverride() bool {
	return isOverride(s.id, s.source()) && s.live.Labels[seal.Label] == ""
}

// isPointedByRender reports whether a render, and not the user, has set one of a cluster's override annotations.
func isPointedByRender(original string) bool {
	return slices.ContainsFunc(overrideAnnotations, func(key string) bool { return strings.Contains(original, `"`+key+`"`) })
}

// isUsedByOthers reports whether another set than that of rec owns or shares an override. rec is nil for a stream without a set.
func isUsedByOthers(rec *record, live metav1.Object) bool {
	for key, value := range live.GetLabels() {
		switch {
		case key == partOfLabel && (rec == nil || value != rec.recordOf(live)):
			return true
		case strings.HasPrefix(key, shareLabelPrefix) && (rec == nil || key != rec.shareLabel()):
			return true
		}
	}
	return false
}

// decideShared plans for an override that another set owns.
func (r *run) decideShared(s *step, live *unstructured.Unstructured) {
	b, owner := r.desired(s), s.Live.Annotations[setAnnotation]
	switch {
	case !reflect.DeepEqual(b["data"], live.Object["data"]):
		s.refuse("it belongs to the set %s, and has other data; apply that set to restore it, or pass --take-over", owner)
	case s.Live.Labels[r.record.shareLabel()] == r.record.id || r.readOnly || r.ShowChanges && r.DryRun:
		s.set(Unchanged, "shared with the set %s", owner)
	default:
		s.stamp(b, nil)
		s.body = b.json()
		s.set(Updated, "shared with the set %s", owner)
	}
}

// share adds the set's label, which also fails a deletion that the owner has planned. If that came first, it creates the override.
func (r *run) share(ctx context.Context, s *step) error {
	unlabelled := metav1.ObjectMeta{Namespace: s.id.Namespace, Name: s.id.Name}
	labelled := unlabelled
	labelled.Labels = map[string]string{r.record.shareLabel(): r.record.id}
	err := r.client.EditMetadata(ctx, s.Resource, unlabelled, labelled, false)
	if apierrors.IsNotFound(err) {
		s.action, s.message = Created, ""
		_, err = r.apply(ctx, s)
	}
	s.done = err == nil
	return err
}

// withoutSet returns an override's metadata without the set's ownership or share.
func (rec *record) withoutSet(live *metav1.PartialObjectMetadata) metav1.ObjectMeta {
	meta := live.ObjectMeta.DeepCopy()
	if meta.Labels[partOfLabel] == rec.recordOf(live) {
		delete(meta.Labels, partOfLabel)
		delete(meta.Annotations, setAnnotation)
		ForgetApplied(meta)
	}
	delete(meta.Labels, rec.shareLabel())
	return *meta
}

const sharedMessage = "another set uses it too"

// unshare leaves overrides to the other sets that use them.
func (r *run) unshare(ctx context.Context, overrides []*stale) {
	kube.Each(overrides, func(s *stale) {
		if err := r.tryUnshare(ctx, s); err != nil {
			s.action, s.message = Failed, "it could not be left to the other sets that use it: "+err.Error()
		}
	})
}

// tryUnshare is guarded by resourceVersion, so that of two sets that leave at once, one stays to delete the override.
func (r *run) tryUnshare(ctx context.Context, s *stale) error {
	for attempt := 1; isUsedByOthers(r.record, s.live); attempt++ {
		err := r.client.EditMetadata(ctx, s.resource, s.live.ObjectMeta, r.record.withoutSet(s.live), false)
		if s.done = err == nil || apierrors.IsNotFound(err); s.done {
			return nil
		} else if !apierrors.IsConflict(err) || attempt == mostDeleteAttempts {
			return err
		}
		current, err := r.client.GetMetadata(ctx, s.resource, s.id.Namespace, s.id.Name)
		if err != nil || current == nil {
			s.done = err == nil
			return err
		}
		s.live = current
	}
	s.message = "the other sets stopped using it during this run; run again"
	return nil
}
