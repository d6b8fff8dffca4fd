package patch

import (
	"slices"

	"precast.dev/precast/internal/model/node"
)

// Difference returns the JSON 6902 operations that turn before into after. They remove only what before has.
func Difference(before, after *node.Node) []Operation {
	return appendDifference(nil, nil, before, after)
}

func appendDifference(ops []Operation, path node.Path, before, after *node.Node) []Operation {
	switch {
	case before == after || before != nil && after != nil && node.Equal(before, after):
		return ops
	case after == nil:
		return append(ops, Operation{Op: opRemove, Path: node.Pointer(path...)})
	case node.IsMap(before) && node.IsMap(after):
		for key, value := range node.Fields(before) {
			ops = appendDifference(ops, path.Child(key), value, node.Get(after, key))
		}
		for key, value := range node.Fields(after) {
			if node.Get(before, key) == nil {
				ops = appendDifference(ops, path.Child(key), nil, value)
			}
		}
		return ops
	case node.IsList(before) && node.IsList(after):
		if edits, ok := listDifference(path, before.Content, after.Content); ok {
			return append(ops, edits...)
		}
	}
	return append(ops, Operation{Op: opAdd, Path: node.Pointer(path...), Value: after})
}

// listDifference edits a list that only grew, or whose items have names and keep their order. It reports false for any other.
func listDifference(path node.Path, before, after []*node.Node) (ops []Operation, ok bool) {
	if len(before) <= len(after) && slices.EqualFunc(before, after[:len(before)], node.Equal) {
		for _, item := range after[len(before):] {
			ops = append(ops, Operation{Op: opAdd, Path: node.Pointer(path.Child("-")...), Value: item})
		}
		return ops, true
	}
	oldNames, newNames := itemNames(before), itemNames(after)
	if oldNames == nil || newNames == nil || !slices.Equal(shared(oldNames, newNames), shared(newNames, oldNames)) {
		return nil, false
	}
	// From the end, so that each index is still the one that the item has in before.
	for i, name := range slices.Backward(oldNames) {
		var counterpart *node.Node
		if j := slices.Index(newNames, name); j >= 0 {
			counterpart = after[j]
		}
		ops = appendDifference(ops, path.Index(i), before[i], counterpart)
	}
	for i, name := range newNames {
		if !slices.Contains(oldNames, name) {
			ops = appendDifference(ops, path.Index(i), nil, after[i])
		}
	}
	return ops, true
}

// itemNames returns nil unless every item has a name of its own.
func itemNames(items []*node.Node) (names []string) {
	for _, item := range items {
		name := node.Text(item, "name")
		if name == "" || slices.Contains(names, name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

func shared(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
}

// Overwritten returns the fields of applied that changed has altered or removed, and which a server-side apply of applied therefore sets back.
// Additions survive such an apply, except in a list or mapping that it replaces whole.
func Overwritten(applied, changed *node.Node) []string {
	return appendOverwritten(nil, "", applied, changed, shapeOf(applied))
}

func appendOverwritten(fields []string, path string, applied, changed *node.Node, s *shape) []string {
	switch {
	case applied == changed || node.IsNull(applied):
	case node.IsMap(applied) && path != ".spec.template.spec.nodeSelector":
		for key, value := range node.Fields(applied) {
			if other := node.Get(changed, key); other != value {
				fields = appendOverwritten(fields, path+"."+key, value, other, s.field(key))
			}
		}
	case node.IsList(applied) && s != nil && s.key != "":
		for _, item := range applied.Content {
			key := node.Get(item, s.key)
			at := path + "[" + s.key + "=" + node.Text(key) + "]"
			if i := slices.IndexFunc(node.Items(changed), func(other *node.Node) bool { return node.Equal(node.Get(other, s.key), key) }); i >= 0 {
				fields = appendOverwritten(fields, at, item, changed.Content[i], s)
			} else {
				fields = append(fields, at[1:])
			}
		}
	case !node.Equal(applied, changed):
		fields = append(fields, path[1:])
	}
	return fields
}
