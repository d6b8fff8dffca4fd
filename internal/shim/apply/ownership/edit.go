package ownership

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// ValueAt returns an object's value at a path of the set, or nil.
func ValueAt(set *fieldpath.Set, path fieldpath.Path, object any) any {
	for _, element := range path {
		object, _ = childAt(set, element, object)
		set = set.WithPrefix(element)
	}
	return object
}

// Without returns an object less the given fields, whatever their values.
func Without(fields *fieldpath.Set, object map[string]any) map[string]any {
	return Released(fields, fieldpath.NewSet(), object).(map[string]any)
}

// Released returns what the server leaves of a value when one manager gives up its fields, and the others keep theirs.
func Released(given, kept *fieldpath.Set, value any) any {
	child := func(element fieldpath.PathElement, value any) (rest any, stays bool) {
		givenBelow, keptBelow := given.WithPrefix(element), kept.WithPrefix(element)
		switch {
		case given.Members.Has(element) && !kept.Members.Has(element) && keptBelow.Empty():
			return nil, false
		case givenBelow.Empty():
			return value, true
		}
		return Released(givenBelow, keptBelow, value), true
	}
	switch typed := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for key, field := range typed {
			if rest, stays := child(fieldpath.PathElement{FieldName: &key}, field); stays {
				fields[key] = rest
			}
		}
		return fields
	case []any:
		items := []any{}
		for _, item := range typed {
			if element, isGiven := elementFor(given, item); !isGiven {
				items = append(items, item)
			} else if rest, stays := child(element, item); stays {
				items = append(items, withKey(element, rest))
			}
		}
		return items
	}
	return value
}

// withKey gives a list item the fields that identify it.
func withKey(element fieldpath.PathElement, item any) any {
	if fields, isMap := item.(map[string]any); isMap && element.Key != nil {
		for _, key := range *element.Key {
			fields[key.Name] = key.Value.Unstructured()
		}
	}
	return item
}

// Seize makes a manager the only owner of a field and all within it, so that its next apply can remove it.
func Seize(meta *metav1.ObjectMeta, manager, apiVersion string, path []string) error {
	var field fieldpath.Path
	for _, name := range path {
		field = append(field, fieldpath.PathElement{FieldName: &name})
	}
	seized := fieldpath.NewSet(field)
	for i, entry := range meta.ManagedFields {
		fields, err := fieldsOf(entry)
		if err != nil {
			return err
		}
		text, err := fields.RecursiveDifference(seized).ToJSON()
		if err != nil {
			return err
		}
		meta.ManagedFields[i].FieldsV1 = new(metav1.FieldsV1)
		meta.ManagedFields[i].FieldsV1.SetRawBytes(text)
	}
	return Give(meta, manager, Claim{apiVersion, seized})
}
