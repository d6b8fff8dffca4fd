package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/owners"
)

// lostEmptyList reports whether another manager has taken a list that b wants empty, such as a revoked binding's subjects.
// precast's own fields cannot tell, since the server records only some empty lists.
func (c *fieldSets) lostEmptyList(live metav1.Object, b body) bool {
	if !hasEmptyList(map[string]any(b)) {
		return false
	}
	theirs, _ := owners.Held(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager != kube.FieldManager })
	return theirs != nil && holdsEmptyList(theirs.Fields.Difference(c.of(live, kube.FieldManager)), map[string]any(b))
}

func hasEmptyList(desired any) bool {
	switch typed := desired.(type) {
	case map[string]any:
		for _, child := range typed {
			if hasEmptyList(child) {
				return true
			}
		}
	case []any:
		return len(typed) == 0 || slices.ContainsFunc(typed, hasEmptyList)
	}
	return false
}

func holdsEmptyList(set *fieldpath.Set, desired any) bool {
	holds := func(element fieldpath.PathElement, child any) bool {
		if below, hasParts := set.Children.Get(element); hasParts {
			return holdsEmptyList(below, child)
		}
		list, isList := child.([]any)
		return isList && len(list) == 0 && set.Members.Has(element)
	}
	switch typed := desired.(type) {
	case map[string]any:
		for key, child := range typed {
			if holds(fieldpath.PathElement{FieldName: &key}, child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(typed, func(item any) bool {
			element, found := elementFor(set, item)
			return found && holds(element, item)
		})
	}
	return false
}
