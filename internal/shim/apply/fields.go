package apply

import (
	"bytes"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/owners"
)

func hasManager(live metav1.Object, manager string) bool {
	return slices.ContainsFunc(live.GetManagedFields(), owners.By(manager))
}

func isOurs(live metav1.Object) bool { return hasManager(live, kube.FieldManager) }

// fieldSets spares parsing the same list of fields for each of a fleet's agents.
type fieldSets struct{ parsed sync.Map }

// of returns the fields that a manager has applied. A list that cannot be read holds none.
func (c *fieldSets) of(live metav1.Object, manager string) *fieldpath.Set {
	for _, entry := range live.GetManagedFields() {
		if !owners.AppliedBy(manager)(entry) || entry.FieldsV1 == nil {
			continue
		}
		text := entry.FieldsV1.GetRawBytes()
		if set, known := c.parsed.Load(string(text)); known {
			return set.(*fieldpath.Set)
		}
		if set := fieldpath.NewSet(); set.FromJSON(bytes.NewReader(text)) == nil {
			c.parsed.Store(string(text), set)
			return set
		}
	}
	return fieldpath.NewSet()
}

// A set of fields spells out the keys of list items, so no schema is needed to walk an object beside one.

// holds reports whether the set has every field of desired.
func holds(set *fieldpath.Set, desired any) bool {
	switch typed := desired.(type) {
	case map[string]any:
		for key, child := range typed {
			if !holdsChild(set, fieldpath.PathElement{FieldName: &key}, child) {
				return false
			}
		}
	case []any:
		for _, item := range typed {
			if element, found := elementFor(set, item); !found || !holdsChild(set, element, item) {
				return false
			}
		}
	}
	return true
}

func holdsChild(set *fieldpath.Set, element fieldpath.PathElement, child any) bool {
	if below, hasParts := set.Children.Get(element); hasParts {
		return holds(below, child)
	}
	return set.Members.Has(element) || isEmpty(child)
}

func isEmpty(v any) bool {
	mapping, isMap := v.(map[string]any)
	list, isList := v.([]any)
	return v == nil || isMap && len(mapping) == 0 || isList && len(list) == 0
}

// elementFor finds a list item among the items of the set.
func elementFor(set *fieldpath.Set, item any) (found fieldpath.PathElement, isFound bool) {
	// The library's All iterators panic when a loop leaves early.
	visit := func(element fieldpath.PathElement) {
		if !isFound && identifies(element, item) {
			found, isFound = element, true
		}
	}
	set.Children.Iterate(visit)
	set.Members.Iterate(visit)
	return found, isFound
}

func identifies(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, isMap := item.(map[string]any)
	if element.Key == nil || !isMap {
		return false
	}
	for _, key := range *element.Key {
		own, present := fields[key.Name]
		if !present && key.Name == "protocol" {
			own = "TCP" // The one key with a default.
		}
		if !value.Equals(key.Value, value.NewValueInterface(own)) {
			return false
		}
	}
	return true
}

// subtraction takes another manager's fields out of a desired object.
type subtraction struct {
	// differs is told of each of their fields that has another value than desired, and says whether to keep it.
	differs func(path fieldpath.Path, desired, live any) (keep bool)
}

// without returns what is left of desired, and whether that is anything.
func (s subtraction) without(theirs *fieldpath.Set, path fieldpath.Path, desired, live any) (any, bool) {
	switch typed := desired.(type) {
	case map[string]any:
		rest := map[string]any{}
		liveFields, _ := live.(map[string]any)
		for key, child := range typed {
			if left, isLeft := s.child(theirs, append(path, fieldpath.PathElement{FieldName: &key}), child, liveFields[key]); isLeft {
				rest[key] = left
			}
		}
		return rest, len(rest) > 0
	case []any:
		liveItems, _ := live.([]any)
		rest := s.items(theirs, path, typed, liveItems)
		return rest, len(rest) > 0
	}
	return desired, true
}

func (s subtraction) items(theirs *fieldpath.Set, path fieldpath.Path, desired, live []any) []any {
	var rest []any
	for _, item := range desired {
		element, isTheirs := elementFor(theirs, item)
		if !isTheirs {
			rest = append(rest, item)
			continue
		}
		var liveItem any
		if i := slices.IndexFunc(live, func(candidate any) bool { return identifies(element, candidate) }); i >= 0 {
			liveItem = live[i]
		}
		left, isLeft := s.child(theirs, append(path, element), item, liveItem)
		if !isLeft {
			continue
		}
		if fields, isMap := left.(map[string]any); isMap && element.Key != nil {
			for _, key := range *element.Key {
				fields[key.Name] = key.Value.Unstructured() // An addition must name the item that it goes into.
			}
		}
		rest = append(rest, left)
	}
	return rest
}

func (s subtraction) child(theirs *fieldpath.Set, path fieldpath.Path, desired, live any) (any, bool) {
	element := path[len(path)-1]
	if below, hasParts := theirs.Children.Get(element); hasParts {
		return s.without(below, path, desired, live)
	}
	switch {
	case !theirs.Members.Has(element):
		return desired, true
	case isOpenContainer(path):
		return desired, !isEmpty(desired)
	case isWithin(desired, live):
		return nil, false
	}
	return desired, s.differs(path, desired, live)
}

// isOpenContainer picks what Sveltos sends empty, and so holds without holding anything in it.
func isOpenContainer(path fieldpath.Path) bool {
	name := path[len(path)-1].FieldName
	return name != nil && slices.Contains([]string{"strategy", "volumes", "volumeMounts"}, *name)
}

// isWithin reports whether live is desired, but for the defaults that the server has filled in.
func isWithin(desired, live any) bool {
	switch typed := desired.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for key, child := range typed {
			if !isWithin(child, liveFields[key]) {
				return false
			}
		}
		return true
	case []any:
		liveItems, _ := live.([]any)
		return slices.EqualFunc(typed, liveItems, isWithin)
	}
	return desired == live || live == nil && slices.Contains([]any{"", false, int64(0)}, desired)
}
