package patch

import (
	"fmt"
	"slices"
	"strconv"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

const fixCopies = "copy and move less"

func (p *Patch) applySteps(n, unpatched *node.Node) (_ *node.Node, err error) {
	if p.invalid != nil {
		return nil, p.invalid
	}
	// kustomize adds internal annotations first, so a patch always finds metadata.annotations.
	if !node.IsMap(node.Get(n, annotationsPath...)) && slices.ContainsFunc(p.steps, step.touchesAnnotations) {
		n = node.With(n, node.Map(), annotationsPath...)
	}
	copies := budget(maxWeight)
	var lastMove *step
	for i := range p.steps {
		s := &p.steps[i]
		if s.Op == opRemove && p.skipsRemove(s, n, unpatched) {
			continue
		}
		if n, err = s.apply(n, &copies); err != nil {
			return nil, err
		}
		if s.readsFrom() {
			lastMove = s
		}
	}
	if whole := budget(maxWeight); lastMove != nil && !whole.spendTree(n, 0) {
		return nil, lastMove.fail("the object is now "+overLimit, fixCopies)
	}
	return n, nil
}

func (p *Patch) skipsRemove(s *step, current, unpatched *node.Node) bool {
	if p.removesFromCurrent {
		return node.Get(current, s.existencePath...) == nil
	}
	return p.skipsAbsentRemoves && node.Get(unpatched, s.existencePath...) == nil
}

func (s step) touchesAnnotations() bool {
	under := func(path []string) bool { return len(path) >= 2 && containsAllAnnotations(path[:2]) }
	return under(s.path) || under(s.from)
}

func (s *step) apply(n *node.Node, copies *budget) (*node.Node, error) {
	switch s.Op {
	case opTest:
		return n, s.test(n)
	case opMove, opCopy:
		return s.transfer(n, copies)
	}
	return s.edit(n, s.Op, s.path, s.Value)
}

func (s *step) test(n *node.Node) error {
	found, err := s.get(n, s.path)
	if err != nil || node.Equal(found, s.Value) {
		return err
	}
	return s.fail(fmt.Sprintf("the value is %s, not %s", excerpt(found), excerpt(s.Value)), "correct the test, or narrow the target")
}

func (s *step) transfer(n *node.Node, copies *budget) (*node.Node, error) {
	value, err := s.get(n, s.from)
	if err == nil && s.Op == opMove {
		n, err = s.edit(n, opRemove, s.from, nil)
	}
	if err != nil {
		return nil, err
	}
	if !copies.spendTree(value, len(s.path)) {
		return nil, s.fail("the copied values are "+overLimit, fixCopies)
	}
	return s.edit(n, opAdd, s.path, value)
}

// get returns the value at path. A last key that is absent reads as null.
func (s *step) get(n *node.Node, path []string) (*node.Node, error) {
	for depth, key := range path {
		i := locate(n, key)
		switch {
		case i >= 0:
			n = n.Content[i]
		case node.IsMap(n) && depth == len(path)-1:
			return node.Null(), nil
		default:
			return nil, s.missing(n, path, depth)
		}
	}
	return n, nil
}

// edit adds, replaces or removes the value at path.
func (s *step) edit(root *node.Node, op string, path []string, value *node.Node) (*node.Node, error) {
	if len(path) == 0 {
		return value, nil
	}
	return s.editBelow(root, op, path, 0, value)
}

func (s *step) editBelow(n *node.Node, op string, path []string, depth int, value *node.Node) (*node.Node, error) {
	if depth == len(path)-1 {
		if edited := editChild(n, op, path[depth], value); edited != nil {
			return edited, nil
		}
		return nil, s.missing(n, path, depth)
	}
	i := locate(n, path[depth])
	if i < 0 {
		return nil, s.missing(n, path, depth)
	}
	child, err := s.editBelow(n.Content[i], op, path, depth+1, value)
	if err != nil {
		return nil, err
	}
	return node.WithChild(n, i, child), nil
}

// editChild returns nil if parent has no such key or index. As in kustomize, a replace of an absent key adds it.
func editChild(parent *node.Node, op, key string, value *node.Node) *node.Node {
	switch {
	case node.IsMap(parent) && op != opRemove:
		return node.With(parent, value, key)
	case node.IsList(parent) && op == opAdd:
		i := len(parent.Content)
		if key != "-" {
			i = index(key, len(parent.Content)+1)
		}
		if i < 0 {
			return nil
		}
		return node.WithContent(parent, slices.Concat(parent.Content[:i], []*node.Node{value}, parent.Content[i:]))
	}
	switch i := locate(parent, key); {
	case i < 0:
		return nil
	case op == opReplace:
		return node.WithChild(parent, i, value)
	case node.IsMap(parent):
		return node.Without(parent, key)
	default:
		return node.Without(parent, strconv.Itoa(i))
	}
}

// locate returns where in n.Content the child named by key is, or -1.
func locate(n *node.Node, key string) int {
	if node.IsList(n) {
		return index(key, len(n.Content))
	}
	return node.Position(n, key)
}

// index reads one of count positions, from the end if negative, and returns -1 for anything else.
func index(key string, count int) int {
	i, err := strconv.Atoi(key)
	switch {
	case err != nil || i >= count || i < -count:
		return -1
	case i < 0:
		return i + count
	}
	return i
}

// missing explains why path cannot go on from parent, which is at path[:depth].
func (s *step) missing(parent *node.Node, path []string, depth int) error {
	here, key := node.Pointer(path[:depth]...), path[depth]
	if node.IsList(parent) {
		return s.fail(fmt.Sprintf("%s is a list of %d and has no item %q", here, len(parent.Content), key),
			"count items from 0; add appends with -")
	}
	if !node.IsMap(parent) {
		return s.fail(fmt.Sprintf("%s is %s, which has no fields", here, excerpt(parent)), "replace it whole")
	}
	return s.fail(node.Pointer(path[:depth+1]...)+" does not exist", s.fixMissingKey(parent, path, depth))
}

func (s *step) fixMissingKey(parent *node.Node, path []string, depth int) string {
	var keys []string
	for key := range node.Fields(parent) {
		keys = append(keys, key)
	}
	switch closest := text.Closest(path[depth], keys); {
	case s.Op == opRemove && closest == "":
		return "check that no earlier operation or patch removes it too"
	case depth == len(path)-2 && depth > 0 && slices.Contains([]string{"labels", "annotations", "nodeSelector"}, path[depth-1]):
		return "within a key, write ~1 for /"
	case closest != "":
		return "did you mean " + closest + "?"
	case s.takesValue() && s.Op != opTest:
		return "add it first, or use a strategic merge, which creates parents"
	}
	return "correct the path"
}
