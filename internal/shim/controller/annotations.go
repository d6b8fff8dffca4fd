package controller

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// writtenKeys returns the annotations that the controller writes on a source: those of a kind that refers to generated objects.
func writtenKeys(id object.ID) []string {
	if kind := registry.KindOf(id); kind != nil && len(kind.References) > 0 {
		return slices.Concat(kind.References, []string{object.OriginalAnnotation, generate.WaveAnnotation})
	}
	return nil
}

// edit is what a render wants on a live source.
type edit struct {
	// values has those of the writtenKeys that the source is to have.
	values map[string]string
	// requires are the generated objects that the values name.
	requires []object.ID
}

// editsOf has an entry for each source of a kind that is annotated, unless it is held back.
func editsOf(result render.Isolated) map[object.ID]edit {
	requires, edits := map[object.ID][]object.ID{}, map[object.ID]edit{}
	for _, e := range result.Edits {
		if e.Refers != (object.ID{}) {
			requires[e.Object] = append(requires[e.Object], e.Refers)
		}
	}
	for _, o := range result.Inputs {
		keys, values := writtenKeys(o.ID), map[string]string{}
		for _, key := range keys {
			if value := node.Get(o.Node, "metadata", "annotations", key); value != nil {
				values[key] = value.Value
			}
		}
		if keys != nil && result.Held[o.ID] == nil {
			edits[o.ID] = edit{values, requires[o.ID]}
		}
	}
	return edits
}

// changesTo returns the annotations that differ on a live source, where nil removes one.
func (e edit) changesTo(id object.ID, live map[string]string) map[string]*string {
	changes := map[string]*string{}
	for _, key := range writtenKeys(id) {
		have, isLive := live[key]
		if want, isWanted := e.values[key]; isWanted && (!isLive || have != want) {
			changes[key] = &want
		} else if !isWanted && isLive {
			changes[key] = nil
		}
	}
	return changes
}

// isAllThatDiffers reports whether a source has changed by this edit alone. A render undoes that first, so its result stays the same.
func (e edit) isAllThatDiffers(before, after Source) bool {
	live := after.GetAnnotations()
	if e.values == nil || len(e.changesTo(after.ID, live)) > 0 {
		return false
	}
	unedited := func(s Source) metav1.Object {
		copied, annotations := s.DeepCopy(), s.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool { return key == apply.BatchKey || slices.Contains(writtenKeys(s.ID), key) })
		copied.SetAnnotations(annotations)
		return copied
	}
	return !sources{}.matters(after.resource, unedited(before), unedited(after))
}

// addAnnotations gives the goal a step for each source that is edited, is to be restored, or was in a batch, which a rerun must wait for.
func (g *goal) addAnnotations(edits map[object.ID]edit) {
	g.annotations = map[object.ID]apply.Annotate{}
	for _, s := range g.sources {
		e, isRendered := edits[s.ID]
		live := s.GetAnnotations()
		changes, isEdited := e.changesTo(s.ID, live), e.values[object.OriginalAnnotation] != ""
		if !isRendered || !isEdited && len(changes) == 0 && live[apply.BatchKey] == "" {
			continue
		}
		g.annotations[s.ID] = apply.Annotate{
			Resource: s.resource, Set: changes, Requires: e.requires, Message: "override annotations",
			Wave: generate.WaveOf(func(key string) string { return e.values[key] }),
			Live: &kube.Meta{ObjectMeta: metav1.ObjectMeta{
				Namespace: s.ID.Namespace, Name: s.ID.Name, UID: s.GetUID(), ResourceVersion: s.GetResourceVersion(), Labels: s.GetLabels(), Annotations: live,
			}},
		}
		for key, value := range e.values {
			if isEdited {
				g.digests[s.ID] += maphash.Comparable(digestSeed, [2]string{key, value})
			}
		}
	}
}

// cachePatience bounds the wait for a watch to report a write that another client may have undone already.
const cachePatience = 5 * time.Second

// awaitAnnotations returns once the cache shows what a report has written, which the next pass would otherwise write again.
func (g *goal) awaitAnnotations(ctx context.Context, report *apply.Report) {
	written := map[object.ID]bool{}
	for _, result := range report.Results {
		written[result.Object] = result.Action.IsWrite()
	}
	pending := apply.Where(g.sources, func(s Source) bool { return written[s.ID] })
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, cachePatience, true, func(context.Context) (bool, error) {
		pending = apply.Where(pending, func(s Source) bool {
			cached, exists, _ := s.store.Get(s.Unstructured) // A store in memory cannot fail.
			return exists && maps.Equal(objectOf(cached).GetAnnotations(), s.GetAnnotations())
		})
		return len(pending) == 0, nil
	})
}
