package patch

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/node"
)

// Entangled returns the groups of patches whose order may matter on the object n, each in the order given.
// Two patches commute unless they are in one group, since neither writes at or above a field that the other touches.
func Entangled(n *node.Node, patches []*Patch) [][]*Patch {
	if !node.IsMap(node.Get(n, annotationsPath...)) {
		n = node.With(n, node.Map(), annotationsPath...) // Every patch finds them, or makes them.
	}
	root := &field{}
	for i, p := range patches {
		footprint{i}.record(root, n, p)
	}
	group := make([]int, len(patches))
	for i := range group {
		group[i] = i
	}
	root.join(group, -1)
	members := make([][]*Patch, len(patches))
	for i, p := range patches {
		members[group[i]] = append(members[group[i]], p)
	}
	return slices.DeleteFunc(members, func(m []*Patch) bool { return len(m) < 2 })
}

// field is a place in an object, and the patches that touch it.
type field struct {
	name      string
	children  []*field
	touchedBy []int
	isWritten bool
}

func (f *field) child(name string) *field {
	for _, child := range f.children {
		if child.name == name {
			return child
		}
	}
	f.children = append(f.children, &field{name: name})
	return f.children[len(f.children)-1]
}

// join puts all patches that touch a written field, or anything below it, into one group. writer is -1 above such a field.
func (f *field) join(group []int, writer int) {
	if writer < 0 && f.isWritten {
		writer = f.touchedBy[0]
	}
	for _, i := range f.touchedBy {
		if old := group[i]; writer >= 0 && old != group[writer] {
			for j := range group {
				if group[j] == old {
					group[j] = group[writer]
				}
			}
		}
	}
	for _, child := range f.children {
		child.join(group, writer)
	}
}

// footprint records the fields of one patch. Where it cannot tell which fields those are, it has the patch write their parent.
type footprint struct{ patch int }

func (p footprint) touch(f *field) { f.touchedBy = append(f.touchedBy, p.patch) }

func (p footprint) write(f *field) {
	p.touch(f)
	f.isWritten = true
}

func (p footprint) record(root *field, n *node.Node, patch *Patch) {
	metadata := root.child("metadata")
	for _, read := range []*field{root.child("apiVersion"), root.child("kind"), metadata.child("name"), metadata.child("namespace")} {
		p.touch(read)
	}
	p.selector(metadata.child("labels"), patch.matcher.labels)
	p.selector(metadata.child("annotations"), patch.matcher.annotations)
	if patch.IsMerge() {
		p.merge(root, n, patch.merge.changes, shapeOf(n))
	}
	for _, s := range patch.steps {
		p.pointer(root, n, s.path, shapeOf(n))
		if s.readsFrom() {
			p.pointer(root, n, s.from, shapeOf(n))
		}
	}
}

func (p footprint) selector(f *field, selector labels.Selector) {
	if selector != nil {
		requirements, _ := selector.Requirements()
		for _, r := range requirements {
			p.touch(f.child(r.Key()))
		}
	}
}

// pointer follows a path as far as the object has it. What adds or removes an item, or changes its merge key, writes the list.
func (p footprint) pointer(f *field, n *node.Node, path []string, s *shape) {
	for depth, key := range path {
		i := locate(n, key)
		if node.IsMap(n) {
			f, s = f.child(key), s.field(key)
		} else if rest := path[depth+1:]; i < 0 || len(rest) == 0 || s != nil && s.merged && (rest[0] == s.key || rest[0] == s.secondKey) {
			break
		} else {
			f = f.child(strconv.Itoa(i))
		}
		if i < 0 {
			break
		}
		n = n.Content[i]
	}
	p.write(f)
}

func (p footprint) merge(f *field, old, change *node.Node, s *shape) {
	switch {
	case node.IsMap(change) && (node.IsMap(old) && node.Get(change, directiveKey) == nil || node.IsNull(old) && !hasDirective(change)):
		p.touch(f)
		for key, value := range node.Fields(change) {
			p.merge(f.child(key), node.Get(old, key), value, s.field(key))
		}
	case s.keepsItems(old, change):
		p.touch(f)
		for i, item := range change.Content {
			p.merge(f.child(strconv.Itoa(i)), old.Content[i], node.Without(item, s.key), s)
		}
	default:
		p.write(f)
	}
}

func hasDirective(n *node.Node) bool {
	return node.Get(n, directiveKey) != nil || slices.ContainsFunc(n.Content, hasDirective)
}

// keepsItems reports whether a merge leaves each item of a list in its place, as it names the first few in their order.
func (s *shape) keepsItems(old, change *node.Node) bool {
	if s == nil || !s.merged || s.key == "" || s.secondKey != "" || !node.IsList(old) || !node.IsList(change) || len(change.Content) > len(old.Content) {
		return false
	}
	for i, item := range old.Content {
		if key := s.keyOf(item); key.first == "" || s.indexOf(old.Content, key) != i {
			return false
		}
	}
	for i, item := range change.Content {
		if node.Get(item, directiveKey) != nil || !node.Equal(node.Get(item, s.key), node.Get(old.Content[i], s.key)) {
			return false
		}
	}
	return true
}
