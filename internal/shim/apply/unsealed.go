package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// checkUnsealed refuses a stream without a seal if the cluster shows that it is unrendered, or the start of a sealed one.
// That ends the run under Isolate too, since no part of such a stream can be trusted.
func (r *run) checkUnsealed(ctx context.Context) error {
	if r.stream.Seal != nil || !r.stream.wasRead {
		return nil
	}
	sets := new(fieldSets)
	if losing := where(r.steps, func(s *step) bool { return s.losesOverride(sets) }); len(losing) > 0 && !r.stream.showsRender {
		return fmt.Errorf("nothing in the stream comes from a render, and %s would lose the override that precast applied; nothing was written: "+
			"%s; if this is that output, set spec.set in the RenderConfig, which seals it", namesOf(losing), renderFirst)
	}
	if r.TakeOver {
		return nil
	}
	owners, err := r.setsOfOverrides(ctx, sets)
	if err != nil {
		return err
	}
	for _, s := range r.steps {
		isLast := s.ID == r.stream.last
		sign := s.signOfCut(isLast, owners, sets)
		if sign == "" && isLast {
			if sign, err = r.signOfLostNamespace(ctx, s); err != nil {
				return err
			}
		}
		if sign != "" {
			return fmt.Errorf("the stream has no seal and seems to be cut short, since %s %s; nothing was written: render it again and pass it on whole; "+
				"if it is whole, set spec.set in its RenderConfig, or pass --take-over", s.id, sign)
		}
	}
	return nil
}

// signOfLostNamespace is for a cut just after an object's name, which would create an empty namesake in the default namespace.
func (r *run) signOfLostNamespace(ctx context.Context, s *step) (string, error) {
	b := parseBody(s.JSON)
	metadata, _ := b["metadata"].(map[string]any)
	if isOnlyName := len(b) == 3 && len(metadata) == 1; !isOnlyName || s.Live != nil || !s.Resource.Namespaced {
		return "", nil
	}
	namesakes, err := r.client.ListMetadata(ctx, s.Resource, "", metav1.ListOptions{FieldSelector: "metadata.name=" + s.Name})
	if apierrors.IsForbidden(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("looking for %s in other namespaces: %w", s.ID, err)
	}
	for _, live := range namesakes.Items {
		if live.Annotations[sealedAnnotation] != "" || live.Annotations[setAnnotation] != "" || live.Annotations[formatAnnotation] != "" {
			return "ends it with only a name, which a sealed stream applied in the namespace " + live.Namespace, nil
		}
	}
	return "", nil
}

// signOfCut says what ties an object to a sealed stream, or "". owners has the sets of the overrides that renders point to.
func (s *step) signOfCut(isLast bool, owners map[object.ID]string, sets *fieldSets) string {
	for _, override := range s.renderedOverrides(sets) {
		if owners[override] != "" {
			return "uses an override of the set " + owners[override]
		}
	}
	switch {
	case s.Live == nil:
	case s.Live.Annotations[formatAnnotation] != "":
		return "is the record of a set"
	case s.Live.Annotations[setAnnotation] != "" && !isAggregateRole(s.id):
		return "belongs to the set " + s.Live.Annotations[setAnnotation]
	case isLast && s.Live.Annotations[sealedAnnotation] != "" && s.dropsFields(sets):
		return "ends it, and lacks fields that a sealed stream applied"
	}
	return ""
}

// appliedOverrides returns the overrides that a cluster points to because precast has applied a render.
// Annotations that run has patched are not among them, since an apply does not drop those.
func (s *step) appliedOverrides(sets *fieldSets) []object.ID {
	if !fleet.IsCluster(s.id) || s.Live == nil || !isPointedByRender(s.Live.Annotations[object.OriginalAnnotation]) {
		return nil
	}
	ours := sets.of(s.Live, kube.FieldManager)
	return overridesOf(s.id, func(key string) string {
		if !ours.Has(fieldpath.MakePathOrDie("metadata", "annotations", key)) {
			return ""
		}
		return s.Live.Annotations[key]
	})
}

func (s *step) losesOverride(sets *fieldSets) bool {
	return slices.ContainsFunc(s.appliedOverrides(sets), func(id object.ID) bool { return !slices.Contains(s.wantedOverrides(), id) })
}

// renderedOverrides returns the overrides that a render points a cluster to, before or after this run.
func (s *step) renderedOverrides(sets *fieldSets) []object.ID {
	if fleet.IsCluster(s.id) && s.isPointedByRender() {
		return append(s.appliedOverrides(sets), s.wantedOverrides()...)
	}
	return s.appliedOverrides(sets)
}

// setsOfOverrides returns the set of each override that the stream's clusters use and the stream lacks.
func (r *run) setsOfOverrides(ctx context.Context, sets *fieldSets) (map[object.ID]string, error) {
	owners := map[object.ID]string{}
	for _, s := range r.steps {
		for _, id := range s.renderedOverrides(sets) {
			owners[id] = ""
		}
	}
	for _, s := range r.steps {
		delete(owners, s.id)
	}
	var mutex sync.Mutex
	err := kube.Try(slices.Collect(maps.Keys(owners)), func(id object.ID) error {
		live, err := r.client.GetMetadata(ctx, kube.ConfigMaps, id.Namespace, id.Name)
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("reading %s: %w", id, err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		if live != nil {
			owners[id] = live.Annotations[setAnnotation]
		}
		return nil
	})
	return owners, err
}

// dropsFields reports whether applying an input would remove a field that precast applied before.
func (s *step) dropsFields(sets *fieldSets) bool {
	b := parseBody(s.JSON)
	if s.Is("", "Secret") {
		b.encodeStringData()
	}
	for _, key := range []string{appliedKey, sealedAnnotation} {
		b.set("", "metadata", "annotations", key)
	}
	b.set(s.id.Name, "metadata", "name")
	return !isCovered(sets.of(s.Live, kube.FieldManager), map[string]any(b))
}

// isCovered reports whether desired has every field of the set.
func isCovered(set *fieldpath.Set, desired any) bool {
	covered := true
	visit := func(element fieldpath.PathElement) {
		child, found := childAt(desired, element)
		below, hasParts := set.Children.Get(element)
		covered = covered && found && (!hasParts || isCovered(below, child))
	}
	set.Members.Iterate(visit)
	set.Children.Iterate(visit)
	return covered
}

func childAt(parent any, element fieldpath.PathElement) (child any, found bool) {
	if element.FieldName != nil {
		fields, _ := parent.(map[string]any)
		child, found = fields[*element.FieldName]
		return child, found
	}
	items, _ := parent.([]any)
	if i := slices.IndexFunc(items, func(item any) bool { return identifies(element, item) }); i >= 0 {
		return items[i], true
	}
	return nil, false
}
