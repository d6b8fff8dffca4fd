package admission

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celtraits "github.com/google/cel-go/common/types/traits"

	"precast.dev/precast/internal/model/node"
)

// largeNode is the number of children from which a value is kept, so that a loop over it is not quadratic.
const largeNode = 64

// celValues shows trees to one evaluation. It converts only the nodes that an expression visits.
type celValues struct {
	large map[*node.Node]ref.Val
}

func (v *celValues) of(n *node.Node) ref.Val {
	switch {
	case node.IsNull(n):
		return types.NullValue
	case node.IsScalar(n):
		return celScalar(n)
	case len(n.Content) < largeNode:
		return v.collection(n)
	}
	if v.large == nil {
		v.large = map[*node.Node]ref.Val{}
	}
	if v.large[n] == nil {
		v.large[n] = v.collection(n)
	}
	return v.large[n]
}

func (v *celValues) collection(n *node.Node) ref.Val {
	if node.IsMap(n) {
		return &celMap{values: v, tree: n, fields: node.Index{Of: n}}
	}
	items := make([]ref.Val, len(n.Content))
	for i, item := range n.Content {
		items[i] = v.of(item)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func celScalar(n *node.Node) ref.Val {
	if node.IsString(n) {
		return types.String(n.Value)
	}
	if n.Value == "true" || n.Value == "false" {
		return types.Bool(n.Value == "true")
	}
	if integer, err := strconv.ParseInt(n.Value, 10, 64); err == nil {
		return types.Int(integer)
	}
	number, _ := strconv.ParseFloat(n.Value, 64) // It is a JSON number, at worst an infinite one.
	return types.Double(number)
}

// celMap is a mapping node as a CEL map.
type celMap struct {
	values *celValues
	tree   *node.Node
	fields node.Index
}

func (m *celMap) Find(key ref.Val) (ref.Val, bool) {
	if name, isString := key.(types.String); isString {
		if value := m.fields.Get(string(name)); value != nil {
			return m.values.of(value), true
		}
	}
	return nil, false
}

func (m *celMap) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (m *celMap) Contains(key ref.Val) ref.Val {
	name, isString := key.(types.String)
	return types.Bool(isString && m.fields.Get(string(name)) != nil)
}

// Iterator goes through the keys in their sorted order, so that a message does not depend on how a manifest was written.
func (m *celMap) Iterator() celtraits.Iterator {
	keys := make([]string, 0, len(m.tree.Content)/2)
	for key := range node.Fields(m.tree) {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return types.NewStringList(types.DefaultTypeAdapter, keys).Iterator()
}

func (m *celMap) Equal(other ref.Val) ref.Val {
	if same, isTree := other.(*celMap); isTree && same.tree == m.tree {
		return types.True
	}
	return m.shallow().Equal(other)
}

func (m *celMap) ConvertToType(to ref.Type) ref.Val { return m.shallow().ConvertToType(to) }

func (m *celMap) ConvertToNative(to reflect.Type) (any, error) {
	return m.shallow().ConvertToNative(to)
}

func (m *celMap) Size() ref.Val     { return types.Int(len(m.tree.Content) / 2) }
func (m *celMap) IsZeroValue() bool { return len(m.tree.Content) == 0 }
func (*celMap) Type() ref.Type      { return types.MapType }
func (m *celMap) Value() any        { return m.shallow().Value() }

// shallow returns CEL's own kind of map, for the operations that need every field.
func (m *celMap) shallow() celtraits.Mapper {
	fields := make(map[string]any, len(m.tree.Content)/2)
	for key, value := range node.Fields(m.tree) {
		fields[key] = m.values.of(value)
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields)
}
