// Package node treats kyaml's nodes as immutable values.
//
// Nothing here changes a node. An edit returns a new tree that shares every
// untouched subtree with the old one, so ten thousand agents hold one copy of
// their probes, and two versions of an object can be compared by pointer.
// Readers accept nil and answer with a zero value.
package node

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Node is kyaml's node, here without aliases, merge keys or a document wrapper.
type Node = yaml.Node

// The tags that tell scalars apart. Any other tag on a scalar means text.
const (
	TagString = "!!str"
	TagBool   = "!!bool"
	TagInt    = "!!int"
	TagFloat  = "!!float"
	TagNull   = "!!null"
	tagMap    = "!!map"
	tagList   = "!!seq"
)

// String returns a scalar that stays text whatever it looks like.
func String(s string) *Node { return scalar(TagString, s) }

// Int returns an integer scalar.
func Int(i int64) *Node { return scalar(TagInt, strconv.FormatInt(i, 10)) }

// Bool returns a boolean scalar.
func Bool(b bool) *Node { return scalar(TagBool, strconv.FormatBool(b)) }

// Null returns the null scalar.
func Null() *Node { return scalar(TagNull, "null") }

func scalar(tag, value string) *Node {
	return &Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

// Map returns a mapping of alternating keys and values. It keeps the slice.
func Map(keysAndValues ...*Node) *Node {
	return &Node{Kind: yaml.MappingNode, Tag: tagMap, Content: keysAndValues}
}

// List returns a sequence. It keeps the slice.
func List(items ...*Node) *Node {
	return &Node{Kind: yaml.SequenceNode, Tag: tagList, Content: items}
}

// StringMap returns a mapping with sorted keys.
func StringMap(m map[string]string) *Node {
	content := make([]*Node, 0, 2*len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		content = append(content, String(key), String(m[key]))
	}
	return Map(content...)
}

// IsMap reports whether n is a mapping.
func IsMap(n *Node) bool { return n != nil && n.Kind == yaml.MappingNode }

// IsList reports whether n is a sequence.
func IsList(n *Node) bool { return n != nil && n.Kind == yaml.SequenceNode }

// IsScalar reports whether n is a scalar, null included.
func IsScalar(n *Node) bool { return n != nil && n.Kind == yaml.ScalarNode }

// IsNull reports whether n is absent or null.
func IsNull(n *Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == TagNull }

// IsString reports whether n is text.
func IsString(n *Node) bool {
	return IsScalar(n) && n.Tag != TagNull && n.Tag != TagBool && n.Tag != TagInt && n.Tag != TagFloat
}

// Get follows a path of keys and list indices, and returns nil where it ends early.
func Get(n *Node, path ...string) *Node {
	for _, step := range path {
		i := Position(n, step)
		if i < 0 {
			return nil
		}
		n = n.Content[i]
	}
	return n
}

// Index finds the fields of a mapping, so that a loop over the keys of a large one is not quadratic.
type Index struct {
	Of    *Node
	byKey map[string]*Node
}

// Get returns the value of a key, or nil.
func (x *Index) Get(key string) *Node {
	const fewChildren = 64 // Comparing so few is quicker than hashing them.
	if x.Of == nil || len(x.Of.Content) < fewChildren {
		return Get(x.Of, key)
	}
	if x.byKey == nil {
		x.byKey = maps.Collect(Fields(x.Of))
	}
	return x.byKey[key]
}

// Text returns the scalar at path as it is spelled, or "" for null and for anything else.
func Text(n *Node, path ...string) string {
	if n = Get(n, path...); IsScalar(n) && n.Tag != TagNull {
		return n.Value
	}
	return ""
}

// Fields iterates over a mapping in its own order.
func Fields(n *Node) iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if !IsMap(n) {
			return
		}
		for i := 0; i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i].Value, n.Content[i+1]) {
				return
			}
		}
	}
}

// Items returns the elements of a sequence. The caller must not change the slice.
func Items(n *Node) []*Node {
	if !IsList(n) {
		return nil
	}
	return n.Content
}

// Line returns the source line of path, or of its nearest parent that has one.
func Line(n *Node, path ...string) int {
	if n == nil {
		return 0
	}
	line := n.Line
	for _, step := range path {
		i := Position(n, step)
		if i < 0 {
			break
		}
		marker := n.Content[i]
		if IsMap(n) {
			marker = n.Content[i-1] // A nested block starts on the line below its key.
		}
		if marker.Line > 0 {
			line = marker.Line
		}
		n = n.Content[i]
	}
	return line
}

// Position returns where in n.Content the child named by step is, or -1.
func Position(n *Node, step string) int {
	switch {
	case IsMap(n):
		for i := 0; i+1 < len(n.Content); i += 2 {
			if n.Content[i].Value == step {
				return i + 1
			}
		}
	case IsList(n):
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Content) {
			return i
		}
	}
	return -1
}
