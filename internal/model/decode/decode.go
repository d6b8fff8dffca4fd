// Package decode fills Go structs from trees as the API server would, by their JSON
// tags. Unlike a JSON decoder it reports every problem, each with its path and a fix.
package decode

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// Problem is one place where a tree does not fit its type.
type Problem struct {
	Path node.Path
	// Unknown says that the field is not in the type, as opposed to being of the wrong type.
	Unknown      bool
	Message, Fix string
}

// Into fills what target points to from n, as far as it can. Null leaves a value as it is.
// A field of type *node.Node or json.RawMessage takes anything.
func Into(n *node.Node, target any) []Problem {
	d := decoder{path: make(node.Path, 0, 8)}
	d.value(n, reflect.ValueOf(target).Elem())
	return d.problems
}

type decoder struct {
	path     node.Path
	problems []Problem
}

var nodeType = reflect.TypeFor[*node.Node]()

func (d *decoder) value(n *node.Node, v reflect.Value) {
	if node.IsNull(n) {
		return
	}
	if v.Type() == nodeType {
		v.Set(reflect.ValueOf(n))
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem())
		return
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		d.custom(n, custom)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		d.structure(n, v)
	case reflect.Map:
		d.mapping(n, v)
	case reflect.Slice:
		d.list(n, v)
	case reflect.String:
		if d.isText(n) {
			v.SetString(n.Value)
		}
	case reflect.Bool:
		d.boolean(n, v)
	default:
		d.number(n, v)
	}
}

func (d *decoder) child(step string, n *node.Node, v reflect.Value) {
	d.path = append(d.path, step)
	d.value(n, v)
	d.path = d.path[:len(d.path)-1]
}

func (d *decoder) structure(n *node.Node, v reflect.Value) {
	if !node.IsMap(n) {
		d.mismatch(n, "a mapping", "write its fields as NAME: VALUE, indented below it")
		return
	}
	fields := fieldsOf(v.Type())
	for key, value := range node.Fields(n) {
		if index, known := fields[key]; known {
			d.child(key, value, v.FieldByIndex(index))
			continue
		}
		d.problems = append(d.problems, Problem{Path: d.path.Child(key), Unknown: true, Message: "unknown field", Fix: fields.fixFor(key)})
	}
}

func (d *decoder) mapping(n *node.Node, v reflect.Value) {
	if !node.IsMap(n) {
		d.mismatch(n, "a mapping", "write its entries as KEY: VALUE, indented below it")
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Content)/2))
	for key, value := range node.Fields(n) {
		element := reflect.New(v.Type().Elem()).Elem()
		if element.Kind() == reflect.String && node.IsNull(value) && value.Value != "" {
			d.problems = append(d.problems, Problem{
				Path: d.path.Child(key), Message: "must be text, but is null",
				Fix: fmt.Sprintf("put it in quotes: %q, or remove the entry", value.Value),
			})
		}
		d.child(key, value, element)
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), element)
	}
}

func (d *decoder) list(n *node.Node, v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		d.bytes(n, v)
		return
	}
	if !node.IsList(n) {
		d.mismatch(n, "a list", `start each item with "- ", or write [A, B]`)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		d.child(strconv.Itoa(i), item, v.Index(i))
	}
}

func (d *decoder) bytes(n *node.Node, v reflect.Value) {
	if !d.isText(n) {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(n.Value)
	if err != nil {
		d.report("is not base64", "encode it with base64")
	}
	v.SetBytes(decoded)
}

func (d *decoder) isText(n *node.Node) bool {
	switch {
	case node.IsString(n):
		return true
	case node.IsScalar(n):
		d.mismatch(n, "text", fmt.Sprintf("put it in quotes: %q", n.Value))
	default:
		d.mismatch(n, "text", "write one value; for text of several lines, start it with |")
	}
	return false
}

func (d *decoder) boolean(n *node.Node, v reflect.Value) {
	word := strings.ToLower(n.Value)
	switch {
	case n.Tag == node.TagBool && (word == "true" || word == "false"):
		v.SetBool(word == "true")
	case slices.Contains([]string{"true", "yes", "y", "on"}, word):
		d.mismatch(n, "true or false", "write true, without quotes")
	case slices.Contains([]string{"false", "no", "n", "off"}, word):
		d.mismatch(n, "true or false", "write false, without quotes")
	default:
		d.mismatch(n, "true or false", "write true or false, without quotes")
	}
}

func (d *decoder) number(n *node.Node, v reflect.Value) {
	if json.Unmarshal(node.JSON(n), v.Addr().Interface()) == nil {
		return
	}
	if n.Tag == node.TagInt {
		d.report(n.Value+" is out of range", "write a number that fits "+v.Kind().String())
		return
	}
	if v.CanFloat() {
		d.mismatch(n, "a number", "write it without quotes")
		return
	}
	d.mismatch(n, "a whole number", "write digits alone, without quotes")
}

func (d *decoder) custom(n *node.Node, target json.Unmarshaler) {
	err := target.UnmarshalJSON(node.JSON(n))
	if err == nil {
		return
	}
	switch reflect.TypeOf(target).Elem().Name() {
	case "Quantity":
		d.mismatch(n, "a quantity", "write a number with an optional suffix, such as 500m, 2 or 512Mi")
	case "IntOrString":
		d.mismatch(n, "a whole number or text", "write a number, a name or a percentage")
	default:
		d.report(err.Error(), "correct the value")
	}
}

func (d *decoder) mismatch(n *node.Node, want, fix string) {
	d.report("must be "+want+", but is "+describe(n), fix)
}

func (d *decoder) report(message, fix string) {
	d.problems = append(d.problems, Problem{Path: slices.Clone(d.path), Message: message, Fix: fix})
}

func describe(n *node.Node) string {
	switch {
	case node.IsMap(n):
		return "a mapping"
	case node.IsList(n):
		return "a list"
	case n.Tag == node.TagBool:
		return "the boolean " + n.Value
	case node.IsString(n):
		return fmt.Sprintf("the text %.60q", n.Value)
	}
	return "the number " + n.Value
}
