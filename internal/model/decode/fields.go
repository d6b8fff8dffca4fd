package decode

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/base/text"
)

// fields maps a struct's JSON names to field indices, through embedded structs.
// Of two fields with one name, the outer wins.
type fields map[string][]int

var knownFields parallel.Cache[reflect.Type, fields]

func fieldsOf(t reflect.Type) fields {
	return knownFields.Get(t, func() fields {
		found := fields{}
		found.collect(t, nil)
		return found
	})
}

func (f fields) collect(t reflect.Type, parent []int) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := slices.Concat(parent, field.Index)
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			f.collect(field.Type, index)
		case name != "" && name != "-" && (f[name] == nil || len(index) < len(f[name])):
			f[name] = index
		}
	}
}

func (f fields) fixFor(unknown string) string {
	names := slices.Sorted(maps.Keys(f))
	if len(names) == 0 || len(names) > 12 && text.Closest(unknown, names) == "" {
		return "remove it, or check its indentation"
	}
	return text.OneOf(unknown, names)
}

// TypeAt returns the Go type of the field at a path of JSON names and list indices, without pointers.
// It is nil where t has no such field, or leaves its type open.
func TypeAt(t reflect.Type, path []string) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == nil || t.Kind() == reflect.Interface || t == reflect.TypeFor[json.RawMessage]():
		return nil
	case len(path) == 0:
		return t
	case t.Kind() == reflect.Map || t.Kind() == reflect.Slice:
		return TypeAt(t.Elem(), path[1:])
	case t.Kind() == reflect.Struct && fieldsOf(t)[path[0]] != nil:
		return TypeAt(t.FieldByIndex(fieldsOf(t)[path[0]]).Type, path[1:])
	}
	return nil
}
