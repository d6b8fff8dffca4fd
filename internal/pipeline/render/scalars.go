package render

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// yaml11Booleans are the words that kubectl, which reads YAML 1.1, takes for booleans, and YAML 1.2 for text.
var yaml11Booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

const tagBinary = "!!binary"

// asKubectlReads returns the input with the values that kubectl would take from the same text, so that
// passing it through changes nothing. Where that depends on a type that precast does not know, it warns.
func asKubectlReads(o *object.Object, findings *finding.List) *object.Object {
	if o.Group == schemas.Group {
		return o // No kubectl reads precast's own kinds.
	}
	n := o.Node
	eachAmbiguous(o.Node, make(node.Path, 0, 8), func(path node.Path, value *node.Node) {
		if path[0] == "status" {
			return
		}
		read, problem := kubectlValue(value, fieldType(o, path))
		if problem != "" {
			findings.Add(finding.New(finding.AmbiguousValue, finding.At(o, path...), "%s", problem))
		} else if read != value {
			read.Line = value.Line
			n = node.With(n, read, path...)
		}
	})
	if n == o.Node {
		return o
	}
	read := *o
	read.Node, read.Written = n, cmp.Or(o.Written, o.Node) // A host gets the user's own spelling back.
	return &read
}

func eachAmbiguous(n *node.Node, path node.Path, visit func(node.Path, *node.Node)) {
	if node.IsString(n) {
		// A value that was not parsed from text has no line.
		if _, isWord := yaml11Booleans[n.Value]; isWord && n.Style == 0 && n.Line > 0 || n.Tag == tagBinary {
			visit(slices.Clone(path), n)
		}
		return
	}
	for key, value := range node.Fields(n) {
		eachAmbiguous(value, append(path, key), visit)
	}
	for i, item := range node.Items(n) {
		eachAmbiguous(item, path.Index(i), visit)
	}
}

// kubectlValue leaves as text what the API server would have refused from kubectl, since text is what the user meant.
func kubectlValue(value *node.Node, field reflect.Type) (read *node.Node, problem string) {
	switch {
	case value.Tag == tagBinary:
		return decodedBinary(value, field)
	case field == nil:
		return value, "kubectl reads unquoted " + value.Value + " as a boolean, and precast writes it as text"
	case field.Kind() == reflect.Bool:
		return node.Bool(yaml11Booleans[value.Value]), ""
	}
	return value, ""
}

func decodedBinary(value *node.Node, field reflect.Type) (read *node.Node, problem string) {
	encoded := strings.Join(strings.Fields(value.Value), "")
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if _, twice := base64.StdEncoding.DecodeString(string(decoded)); err == nil && twice != nil && field == reflect.TypeFor[[]byte]() {
		return node.String(encoded), ""
	}
	if err != nil || !utf8.Valid(decoded) {
		return value, "the !!binary value is not the base64 of UTF-8 text, so precast writes it without decoding it"
	}
	return node.String(string(decoded)), ""
}

// fieldType returns the Go type of a field, or nil if it is unknown.
func fieldType(o *object.Object, path node.Path) reflect.Type {
	t := kinds.GoType(o.APIVersion, o.Kind)
	if k := registry.KindOf(o.ID); k != nil {
		t = k.GoType
	}
	if path[0] == "metadata" {
		t = kinds.GoType("v1", "ConfigMap") // Every kind has the same metadata.
	}
	return decode.TypeAt(t, path)
}
