package validate

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

// mutation is a base with one field changed, or with two.
type mutation struct {
	tree *node.Node
	// base, path and value describe a change of one field. A nil value removes the field.
	base  *node.Node
	path  node.Path
	value *node.Node
	name  string
	// mergeable marks a change of a scalar that may share a request with other changes of its base.
	mergeable bool
}

func change(base *node.Node, path node.Path, value *node.Node) mutation {
	if value == nil {
		return mutation{tree: node.Without(base, path...), base: base, path: path, name: "without " + path.String()}
	}
	return mutation{
		tree: node.With(base, value, path...), base: base, path: path, value: value,
		name: fmt.Sprintf("%s = %.90s", path, node.JSON(value)), mergeable: node.IsScalar(value),
	}
}

// mutator walks objects beside their Go types, and changes each field in many ways.
type mutator struct {
	values *node.Node
	// reached holds the fields that were mutated, as Type.field.
	reached map[string]bool
	// done prunes the places that an earlier base has covered.
	done      map[string]bool
	base      *node.Node
	mutations []mutation
}

func readFixture(tb testing.TB, name string) *node.Node {
	tb.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return parse(tb, string(content))
}

// overlay sets fields that are written as in testdata/bases.yaml.
func overlay(tree, fields *node.Node) *node.Node {
	for field, value := range node.Fields(fields) {
		field = strings.NewReplacer("pod.", pod, "main.", container).Replace(field)
		tree = node.With(tree, value, strings.Split(field, ".")...)
	}
	return tree
}

// mutate returns the mutations of a base that no earlier base had.
func (m *mutator) mutate(base *node.Node, of reflect.Type) []mutation {
	m.base, m.mutations = base, nil
	m.walk(nil, of)
	return m.mutations
}

// member is a field as it appears in JSON.
type member struct {
	owner, name string
	reflect.Type
}

func (f member) id() string { return f.owner + "." + f.name }

// members lists the fields of a struct that a patch may set, with those of inlined structs.
func members(of reflect.Type) (found []member) {
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		_, isObject := of.FieldByName("TypeMeta")
		switch {
		case isObject && (field.Anonymous || name == "status"):
		case name == "":
			found = append(found, members(field.Type)...)
		default:
			found = append(found, member{of.Name(), name, pointee(field.Type)})
		}
	}
	return found
}

func pointee(of reflect.Type) reflect.Type {
	if of.Kind() == reflect.Pointer {
		return of.Elem()
	}
	return of
}

// hasFields is false for the structs that are scalars in JSON.
func hasFields(of reflect.Type) bool {
	return of.Kind() == reflect.Struct && !slices.Contains([]string{"Quantity", "IntOrString", "Time", "FieldsV1"}, of.Name())
}

// allFields gathers every field that a type can hold, at any depth.
func allFields(of reflect.Type, found map[string]bool) {
	if of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if hasFields(of) {
		for _, field := range members(of) {
			found[field.id()] = true
			allFields(field.Type, found)
		}
	}
}

func (m *mutator) walk(path node.Path, of reflect.Type) {
	for _, field := range members(of) {
		m.reached[field.id()] = true
		m.visit(path.Child(field.name), field, field.Type)
	}
}

func (m *mutator) visit(path node.Path, field member, of reflect.Type) {
	current := node.Get(m.base, path...)
	if m.isNew(path, field, current) {
		for _, value := range m.candidates(field, of, current) {
			if current == nil || !node.Equal(value, current) {
				m.mutations = append(m.mutations, change(m.base, path, value))
			}
		}
		if current != nil && !node.IsList(node.Get(m.base, path[:len(path)-1]...)) {
			m.mutations = append(m.mutations, change(m.base, path, nil))
		}
	}
	switch {
	case current == nil:
	case hasFields(of):
		m.walk(path, of)
	case of.Kind() == reflect.Slice:
		for i := range node.Items(current) {
			m.visit(path.Index(i), field, of.Elem())
		}
	case of.Kind() == reflect.Map:
		for key := range node.Fields(current) {
			m.visit(path.Child(key), field, of.Elem())
		}
	}
}

// isNew is true once for each value at a place. For an absent field, the place is its parent field and the pod's OS.
func (m *mutator) isNew(path node.Path, field member, current *node.Node) bool {
	steps := slices.DeleteFunc(slices.Clone(path), func(step string) bool { _, err := strconv.Atoi(step); return err == nil })
	var key string
	switch {
	case current != nil:
		key = steps.String() + string(node.JSON(current))
	case slices.Contains(steps, "securityContext"):
		key = steps.String() + node.Text(m.base, "spec", "template", "spec", "os", "name")
	case field.owner == "ServiceSpec":
		key = field.id() + node.Text(m.base, "spec", "type")
	default:
		key = field.id() + steps[max(0, len(steps)-2):].String() + strconv.FormatBool(slices.Contains(steps, "ephemeral"))
	}
	if path[0] != "metadata" || path[len(path)-1] == "name" { // All kinds have the same rules for the rest of their metadata.
		key += node.Text(m.base, "kind")
	}
	defer func() { m.done[key] = true }()
	return !m.done[key]
}

func (m *mutator) listed(path ...string) []*node.Node {
	return slices.Clone(node.Items(node.Get(m.values, path...)))
}

func (m *mutator) candidates(field member, of reflect.Type, current *node.Node) []*node.Node {
	notable := append(m.listed("fields", field.name), m.listed("fields", field.id())...)
	switch kind := of.Kind(); {
	case of.Name() == "Quantity":
		return append(notable, m.listed("quantity")...)
	case of.Name() == "IntOrString":
		return m.listed("numberOrText")
	case of.Name() == "Time":
		return []*node.Node{node.String("2020-01-01T00:00:00Z"), node.String("a")}
	case kind == reflect.Struct:
		return []*node.Node{node.Map()}
	case kind == reflect.Bool:
		return []*node.Node{node.Bool(true), node.Bool(false)}
	case kind == reflect.String:
		return m.texts(of, slices.DeleteFunc(notable, func(n *node.Node) bool { return !node.IsString(n) }), current)
	case kind == reflect.Map:
		return m.mappings(of, current)
	case kind == reflect.Slice && of.Elem().Kind() == reflect.Uint8:
		return []*node.Node{node.String(""), node.String("!")}
	case kind == reflect.Slice:
		return lists(of.Elem(), current)
	}
	return append(slices.DeleteFunc(notable, node.IsString), m.listed("number")...)
}

func (m *mutator) texts(of reflect.Type, notable []*node.Node, current *node.Node) []*node.Node {
	if current == nil && len(notable) > 0 {
		current = notable[0]
	}
	if text := node.Text(current); text != "" {
		notable = append(notable, node.String(strings.ToUpper(text)), node.String(strings.ToLower(text)))
	}
	if of.Name() != "string" { // An enumeration, for which all unknown values are alike.
		return append(notable, node.String(""), node.String("b c"))
	}
	for _, length := range []int{63, 64, 254} {
		notable = append(notable, node.String(strings.Repeat("x", length)))
	}
	return append(notable, m.listed("text")...)
}

func (m *mutator) mappings(of reflect.Type, current *node.Node) []*node.Node {
	keys, value := m.listed("key"), node.String("YQ==")
	switch {
	case of == reflect.TypeFor[corev1.ResourceList]():
		keys, value = m.listed("resource"), node.String("2Mi")
	case of.Elem().Kind() == reflect.String:
		value = node.String("a")
	}
	found := []*node.Node{node.Map()}
	for _, key := range keys {
		found = append(found, node.With(current, value, key.Value))
	}
	return found
}

// lists empties a list, and removes and repeats its items.
func lists(item reflect.Type, current *node.Node) []*node.Node {
	items, found := node.Items(current), []*node.Node{node.List()}
	for i := range items {
		found = append(found, node.List(slices.Delete(slices.Clone(items), i, i+1)...), node.List(append(slices.Clone(items), items[i])...))
	}
	switch {
	case item.Kind() == reflect.Struct && current == nil:
		found = append(found, node.List(node.Map()))
	case item.Kind() == reflect.String && current == nil:
		found = append(found, node.List(node.String("a")), node.List(node.String("")))
	case item.Kind() == reflect.String && len(items) > 0:
		for _, length := range []int{3, 4, 32, 33} {
			found = append(found, node.List(slices.Repeat(items[:1], length)...))
		}
	}
	return found
}
