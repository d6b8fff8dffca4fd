package patch

import (
	"slices"
	"strconv"

	"precast.dev/precast/internal/model/node"
)

// itemKey identifies an item of a merged list: a name, a port and its protocol, or a scalar itself.
type itemKey struct{ first, second string }

func (s *shape) keyOf(item *node.Node) itemKey {
	switch {
	case s.key == "":
		return itemKey{first: node.Text(item)}
	case s.secondKey == "":
		return itemKey{first: node.Text(item, s.key)}
	}
	return itemKey{node.Text(item, s.key), node.Text(item, s.secondKey)}
}

func (s *shape) indexOf(items []*node.Node, key itemKey) int {
	return slices.IndexFunc(items, func(item *node.Node) bool { return s.keyOf(item) == key })
}

// list merges a list whose items have keys.
func (m *strategicMerge) list(old, patch *node.Node, s *shape) (*node.Node, *conflict) {
	changes, directive, bad := splitDirective(patch.Content)
	switch {
	case bad != nil:
		return nil, bad
	case node.IsNull(old) && len(changes) < len(patch.Content):
		return nil, &conflict{
			part: patch, problem: "is not in the object, and kustomize then takes the $patch item for data",
			fix: "remove the $patch item",
		}
	case directive == directiveDelete:
		return nil, nil
	}
	if bad := s.checkKeys(changes, patch); bad != nil {
		return nil, bad
	}
	existing := node.Items(old)
	if node.IsNull(old) || old == patch || directive == directiveReplace {
		old, existing = patch, changes
	}
	merger := listMerger{strategicMerge: m, shape: s, items: slices.Clone(existing)}
	if bad := merger.mergeAll(changes, patch); bad != nil {
		return nil, bad
	}
	if items := merger.ordered(changes); !slices.Equal(items, old.Content) {
		return node.WithContent(old, items), nil
	}
	return old, nil
}

// splitDirective takes out the item that is only a $patch. kustomize looks no further than the first $patch.
func splitDirective(items []*node.Node) (rest []*node.Node, directive string, bad *conflict) {
	i := slices.IndexFunc(items, func(item *node.Node) bool { return node.Get(item, directiveKey) != nil })
	if i < 0 || len(items[i].Content) > 2 {
		return items, directiveMerge, nil
	}
	if directive, bad = readDirective(items[i]); bad != nil {
		return nil, "", bad.under(strconv.Itoa(i))
	}
	same := func(item *node.Node) bool { return node.Text(item, directiveKey) == directive }
	return slices.DeleteFunc(slices.Clone(items), same), directive, nil
}

func (s *shape) checkKeys(changes []*node.Node, patch *node.Node) *conflict {
	for _, item := range changes {
		if problem, fix := s.keyProblem(item, changes); problem != "" {
			return &conflict{item, node.Path{}.Index(slices.Index(patch.Content, item)), problem, fix}
		}
	}
	return nil
}

func (s *shape) keyProblem(item *node.Node, changes []*node.Node) (problem, fix string) {
	key, hasDirective := s.keyOf(item), node.Get(item, directiveKey) != nil
	switch {
	case hasDirective && len(item.Content) == 2:
		return "comes after another $patch, so kustomize takes it for data", "move it to the top of the list"
	case key.first == "" && s.key == "":
		return "is empty or is not text", "write text, or remove the item"
	case key.first == "":
		return "has no " + s.key + ", by which this list is merged", "add " + s.key + " to the item"
	case hasDirective && key.second != "" && s.indexOf(changes, itemKey{first: key.first}) >= 0:
		return "has a $patch that kustomize undoes for the item without " + s.secondKey, "add " + s.secondKey + " to every item"
	}
	return "", ""
}

// listMerger holds the items of one list while changes are merged into it.
type listMerger struct {
	*strategicMerge
	shape        *shape
	items, added []*node.Node
	// hasSecondKey says that some item has the second key, which changes kustomize's rules.
	hasSecondKey bool
}

func (l *listMerger) mergeAll(changes []*node.Node, patch *node.Node) *conflict {
	complete := l.shape.completeKeys(changes, l.items)
	l.hasSecondKey = len(complete) > 0
	done := make([]itemKey, 0, 8)
	for _, change := range changes {
		key := lookupKey(l.shape.keyOf(change), complete, done)
		i := l.shape.indexOf(changes, key)
		if i < 0 || slices.Contains(done, key) {
			continue
		}
		done = append(done, key)
		if bad := l.mergeItem(changes[i], key); bad != nil {
			return bad.under(strconv.Itoa(slices.Index(patch.Content, changes[i])))
		}
	}
	return nil
}

// completeKeys returns the distinct keys that have a second part.
func (s *shape) completeKeys(changes, items []*node.Node) (keys []itemKey) {
	if s.secondKey == "" {
		return nil
	}
	for _, item := range slices.Concat(changes, items) {
		if key := s.keyOf(item); key.second != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// lookupKey returns the key that kustomize looks up in place of key. It gives a port without a
// protocol the protocol of another, and then cannot find it, so that item of the patch is lost.
func lookupKey(key itemKey, complete, done []itemKey) itemKey {
	if key.second != "" {
		return key
	}
	filed := key
	for _, other := range complete {
		if other.first == key.first && !slices.Contains(done, filed) {
			filed = other
		}
	}
	return filed
}

func (l *listMerger) mergeItem(change *node.Node, key itemKey) *conflict {
	var old *node.Node
	i := l.shape.indexOf(l.items, key)
	if i >= 0 {
		old = l.items[i]
	}
	if l.shape.key == "" && old != nil {
		return nil
	}
	merged, bad := l.value(old, change, l.shape)
	switch {
	case bad != nil:
		return bad
	case merged == nil && l.hasSecondKey && key.second == "":
		// Here kustomize deletes only items that have both keys.
		if old == change {
			l.items[i] = node.Without(old, directiveKey)
		}
	case merged == nil:
		l.items = slices.DeleteFunc(l.items, func(item *node.Node) bool { return l.shape.keyOf(item) == key })
	case old == nil:
		l.added = append(l.added, merged)
	case old == change || node.Text(change, directiveKey) != directiveReplace:
		// An item that was to be replaced stays: kustomize puts the old one back.
		l.items[i] = merged
	}
	return nil
}

// ordered puts the items that the patch names first, in its order. Of items with one key, the last stays.
func (l *listMerger) ordered(changes []*node.Node) []*node.Node {
	if l.hasSecondKey {
		return l.addedFirst()
	}
	all := slices.Concat(l.added, l.items)
	result := make([]*node.Node, 0, len(all))
	for _, change := range changes {
		key := l.shape.keyOf(change)
		if i := l.shape.indexOf(all, key); i >= 0 && l.shape.indexOf(result, key) < 0 {
			result = append(result, all[i])
		}
	}
	for _, item := range l.items {
		key := l.shape.keyOf(item)
		if i := l.shape.indexOf(result, key); i >= 0 && key.first != "" {
			result[i] = item
		} else {
			result = append(result, item)
		}
	}
	return result
}

// addedFirst is the order under two keys. An item without the second displaces all that share its first.
func (l *listMerger) addedFirst() []*node.Node {
	result := l.added
	for _, item := range l.items {
		key := l.shape.keyOf(item)
		result = append(slices.DeleteFunc(result, func(earlier *node.Node) bool {
			other := l.shape.keyOf(earlier)
			return key.first != "" && other.first == key.first && (key.second == "" || other.second == key.second)
		}), item)
	}
	return result
}
