// Package ownership reads and edits managedFields: which field manager owns which fields of an object.
// A set of fields spells out the keys of list items, so no schema is needed to walk an object beside one.
package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"precast.dev/precast/internal/base/parallel"
)

// HasManager reports whether a field manager has written to the object.
func HasManager(live metav1.Object, manager string) bool {
	return slices.ContainsFunc(live.GetManagedFields(), By(manager))
}

// Cache parses each distinct set of fields once, since the objects of a fleet mostly have the same.
type Cache struct {
	parsed parallel.Cache[string, *fieldpath.Set]
}

// Applied returns the fields that a manager owns by server-side apply. An entry that cannot be read owns none.
func (c *Cache) Applied(live metav1.Object, manager string) *fieldpath.Set {
	entries := live.GetManagedFields()
	i := slices.IndexFunc(entries, AppliedBy(manager))
	if i < 0 {
		return fieldpath.NewSet()
	}
	return c.Of(entries[i])
}

// Of returns the fields of one entry, which the caller must not change.
func (c *Cache) Of(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	if entry.FieldsV1 == nil {
		return fieldpath.NewSet()
	}
	return c.parsed.Get(string(entry.FieldsV1.GetRawBytes()), func() *fieldpath.Set {
		if fields, err := fieldsOf(entry); err == nil {
			return fields
		}
		return fieldpath.NewSet()
	})
}

// OwnsAll reports whether the set has every field of desired. What desired leaves empty needs no owner.
func OwnsAll(set *fieldpath.Set, desired any) bool {
	owns := func(element fieldpath.PathElement, child any) bool {
		if below, hasParts := set.Children.Get(element); hasParts {
			return OwnsAll(below, child)
		}
		return set.Members.Has(element) || IsEmpty(child)
	}
	switch typed := desired.(type) {
	case map[string]any:
		for key, child := range typed {
			if !owns(fieldpath.PathElement{FieldName: &key}, child) {
				return false
			}
		}
	case []any:
		for _, item := range typed {
			if element, found := elementFor(set, item); !found || !owns(element, item) {
				return false
			}
		}
	}
	return true
}

// KeepsAll reports whether desired has every field of the set, so that applying it removes none.
func KeepsAll(set *fieldpath.Set, desired any) bool {
	keeps := true
	eachElement(set, func(element fieldpath.PathElement) {
		child, found := childAt(set, element, desired)
		below, hasParts := set.Children.Get(element)
		keeps = keeps && found && (!hasParts || KeepsAll(below, child))
	})
	return keeps
}

// IsEmpty reports whether a value is null, {} or [].
func IsEmpty(v any) bool {
	mapping, isMap := v.(map[string]any)
	list, isList := v.([]any)
	return v == nil || isMap && len(mapping) == 0 || isList && len(list) == 0
}

// eachElement avoids the library's All iterators, which panic when a loop leaves early.
func eachElement(set *fieldpath.Set, visit func(fieldpath.PathElement)) {
	set.Children.Iterate(visit)
	set.Members.Iterate(visit)
}

// elementFor finds a list item among the items of the set.
func elementFor(set *fieldpath.Set, item any) (found fieldpath.PathElement, isFound bool) {
	eachElement(set, func(element fieldpath.PathElement) {
		if !isFound && identifies(set, element, item) {
			found, isFound = element, true
		}
	})
	return found, isFound
}

// childAt returns the field or list item of parent that an element of the set names.
func childAt(set *fieldpath.Set, element fieldpath.PathElement, parent any) (child any, found bool) {
	if fields, isMap := parent.(map[string]any); isMap && element.FieldName != nil {
		child, found = fields[*element.FieldName]
		return child, found
	}
	items, _ := parent.([]any)
	if i := slices.IndexFunc(items, func(item any) bool { return identifies(set, element, item) }); i >= 0 {
		return items[i], true
	}
	return nil, false
}

// identifies reports whether an element of the set names a list item. The item may omit a key that has a default.
// A key that the manager does not own has its default, and that of a port's protocol is known in any case.
func identifies(set *fieldpath.Set, element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, isMap := item.(map[string]any)
	return element.Key != nil && isMap && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		if own, present := fields[key.Name]; present {
			return !value.Equals(key.Value, value.NewValueInterface(own))
		}
		return set.Has(fieldpath.Path{element, {FieldName: &key.Name}}) && (key.Name != "protocol" || key.Value.Unstructured() != "TCP")
	})
}

// IsWithin reports whether live equals desired, but for the defaults that the server has filled in.
func IsWithin(desired, live any) bool {
	switch typed := desired.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for key, child := range typed {
			if !IsWithin(child, liveFields[key]) {
				return false
			}
		}
		return true
	case []any:
		liveItems, _ := live.([]any)
		return slices.EqualFunc(typed, liveItems, IsWithin)
	}
	return desired == live || live == nil && slices.Contains([]any{"", false, int64(0)}, desired)
}

// A Subtraction takes another manager's fields out of a desired object.
// It is called for each of those fields whose live value is not the desired one, and says whether to keep it.
type Subtraction func(path fieldpath.Path, desired, live any) (keep bool)

// Without returns what is left of desired.
func (keep Subtraction) Without(theirs *fieldpath.Set, desired, live map[string]any) map[string]any {
	return keep.below(theirs, nil, desired, live).(map[string]any)
}

func (keep Subtraction) below(theirs *fieldpath.Set, path fieldpath.Path, desired, live any) any {
	switch typed := desired.(type) {
	case map[string]any:
		rest := map[string]any{}
		for key, child := range typed {
			if left, isLeft := keep.child(theirs, append(path, fieldpath.PathElement{FieldName: &key}), child, live); isLeft {
				rest[key] = left
			}
		}
		return rest
	case []any:
		return keep.items(theirs, path, typed, live)
	}
	return desired
}

func (keep Subtraction) items(theirs *fieldpath.Set, path fieldpath.Path, desired []any, live any) (rest []any) {
	for _, item := range desired {
		if element, isTheirs := elementFor(theirs, item); !isTheirs {
			rest = append(rest, item)
		} else if left, isLeft := keep.child(theirs, append(path, element), item, live); isLeft {
			rest = append(rest, withKey(element, left)) // An addition must name the item that it goes into.
		}
	}
	return rest
}

func (keep Subtraction) child(theirs *fieldpath.Set, path fieldpath.Path, desired, liveParent any) (any, bool) {
	element := path[len(path)-1]
	live, _ := childAt(theirs, element, liveParent)
	switch below, hasParts := theirs.Children.Get(element); {
	case hasParts:
		rest := keep.below(below, path, desired, live)
		return rest, rest == nil || !IsEmpty(rest)
	case !theirs.Members.Has(element):
		return desired, true
	case element.FieldName != nil && slices.Contains([]string{"strategy", "volumes", "volumeMounts"}, *element.FieldName):
		return desired, !IsEmpty(desired) // A typed client sends these empty, and so owns them without owning anything in them.
	case IsWithin(desired, live):
		return nil, false
	}
	return desired, keep(path, desired, live)
}
