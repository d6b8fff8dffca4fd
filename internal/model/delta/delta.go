// Package delta finds the fields in which two trees differ.
package delta

import (
	"slices"

	"precast.dev/precast/internal/model/node"
)

// Change is one field that differs. Old or New is nil where the field is absent.
type Change struct {
	// Path is spelled as by node.Path, with [name=X] for an item of a list whose items have names,
	// and [] for an item that joins or leaves any other list.
	Path     string
	Old, New *node.Node
}

// String returns the change on one line.
func (c Change) String() string {
	switch {
	case c.Old == nil:
		return "+ " + c.Path + ": " + string(node.JSON(c.New))
	case c.New == nil:
		return "- " + c.Path + ": " + string(node.JSON(c.Old))
	}
	return "~ " + c.Path + ": " + string(node.JSON(c.Old)) + " -> " + string(node.JSON(c.New))
}

// Between returns the changes that lead from one tree to the other. There are none exactly if the trees are equal.
func Between(before, after *node.Node) []Change { return between(nil, "", before, after) }

func between(changes []Change, path string, before, after *node.Node) []Change {
	switch {
	case node.Equal(before, after):
		return changes
	case node.IsMap(before) && node.IsMap(after):
		return betweenMaps(changes, path, before, after)
	case node.IsList(before) && node.IsList(after):
		return betweenLists(changes, path, before, after)
	}
	return append(changes, Change{Path: path, Old: before, New: after})
}

func betweenMaps(changes []Change, path string, before, after *node.Node) []Change {
	var keys []string
	for _, n := range []*node.Node{before, after} {
		for key := range node.Fields(n) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	oldFields, newFields := node.Index{Of: before}, node.Index{Of: after}
	for _, key := range slices.Compact(keys) {
		if old, value := oldFields.Get(key), newFields.Get(key); !node.Equal(old, value) {
			changes = between(changes, Join(path, key), old, value)
		}
	}
	return changes
}

// Join returns the path of a key or an index below path.
func Join(path, step string) string { return Concat(path, node.Path{step}.String()) }

// Concat joins two paths that are spelled already.
func Concat(path, below string) string {
	if path == "" || below == "" || below[0] == '[' {
		return path + below
	}
	return path + "." + below
}

func betweenLists(changes []Change, path string, before, after *node.Node) []Change {
	oldNames, newNames := Names(before), Names(after)
	switch {
	case oldNames != nil && newNames != nil:
		return betweenNamed(changes, path, before, after, oldNames, newNames)
	case len(before.Content) == len(after.Content):
		for i := range before.Content {
			changes = between(changes, path+node.Path{}.Index(i).String(), before.Content[i], after.Content[i])
		}
		return changes
	}
	old, added := before.Content, after.Content
	for len(old) > 0 && len(added) > 0 && node.Equal(old[0], added[0]) {
		old, added = old[1:], added[1:]
	}
	for len(old) > 0 && len(added) > 0 && node.Equal(old[len(old)-1], added[len(added)-1]) {
		old, added = old[:len(old)-1], added[:len(added)-1]
	}
	for _, item := range old {
		changes = append(changes, Change{Path: path + "[]", Old: item})
	}
	for _, item := range added {
		changes = append(changes, Change{Path: path + "[]", New: item})
	}
	return changes
}

// Names returns the names of a list's items, or nil unless each has one of its own.
func Names(list *node.Node) []string {
	names := []string{}
	for _, item := range node.Items(list) {
		name := node.Text(item, "name")
		if name == "" {
			return nil
		}
		names = append(names, name)
	}
	if len(positions(names)) < len(names) {
		return nil
	}
	return names
}

func positions(names []string) map[string]int {
	at := make(map[string]int, len(names))
	for i, name := range names {
		at[name] = i
	}
	return at
}

func betweenNamed(changes []Change, path string, before, after *node.Node, oldNames, newNames []string) []Change {
	var keptInOldOrder, keptInNewOrder []*node.Node
	oldAt, newAt := positions(oldNames), positions(newNames)
	for i, name := range oldNames {
		if _, isKept := newAt[name]; isKept {
			keptInOldOrder = append(keptInOldOrder, node.String(name))
		} else {
			changes = append(changes, Change{Path: path + "[name=" + name + "]", Old: before.Content[i]})
		}
	}
	for i, name := range newNames {
		var old *node.Node
		if j, isKept := oldAt[name]; isKept {
			old, keptInNewOrder = before.Content[j], append(keptInNewOrder, node.String(name))
		}
		changes = between(changes, path+"[name="+name+"]", old, after.Content[i])
	}
	if old, reordered := node.List(keptInOldOrder...), node.List(keptInNewOrder...); !node.Equal(old, reordered) {
		changes = append(changes, Change{Path: path + " (order)", Old: old, New: reordered})
	}
	return changes
}
