// Package apidefault gives an object of a built-in kind the form in which an API server shows it to a webhook.
// Kubernetes does not publish its defaulting as a library, so a test holds these tables against a real server.
package apidefault

import (
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/json"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Apply returns the object with the server's defaults, with quantities as text, and without the zero values
// that the server drops. An object of another kind, or one that the server could not decode, stays as it is.
func Apply(n *node.Node) *node.Node {
	o := object.New(n)
	goType := kinds.GoType(o.APIVersion, o.Kind)
	if goType == nil {
		return n
	}
	typed := reflect.New(goType).Interface()
	if json.Unmarshal(node.JSON(n), typed) != nil {
		return n
	}
	n = node.From(typed)
	if spec := kinds.PodSpecPath(o.ID); spec != nil {
		n = node.Rewrite(n, podSpec, spec...)
	}
	n = fill(n, byKind[o.Kind])
	if derive := derivedByKind[o.Kind]; derive != nil {
		n = derive(n)
	}
	return n
}

// rule gives the mappings at some paths the fields that they lack.
type rule struct {
	// paths are separated by spaces, and their steps by dots. A star is every item, and a dot alone is the top.
	paths  string
	fields func() *node.Node
	// when, if set, picks the mappings.
	when func(*node.Node) bool
}

func at(paths, fields string) rule {
	return rule{paths: paths, fields: sync.OnceValue(func() *node.Node { return node.FromValidJSON([]byte(fields)) })}
}

func (r rule) where(key, value string) rule {
	r.when = func(n *node.Node) bool { return node.Text(n, key) == value }
	return r
}

func (r rule) having(key string) rule {
	r.when = func(n *node.Node) bool { return node.Get(n, key) != nil }
	return r
}

func fill(n *node.Node, rules []rule) *node.Node {
	for _, r := range rules {
		for path := range strings.FieldsSeq(r.paths) {
			n = node.Rewrite(n, r.fill, strings.FieldsFunc(path, func(c rune) bool { return c == '.' })...)
		}
	}
	return n
}

func (r rule) fill(n *node.Node) *node.Node {
	if !node.IsMap(n) || r.when != nil && !r.when(n) {
		return n
	}
	for key, value := range node.Fields(r.fields()) {
		n = orElse(n, value, key)
	}
	return n
}

// orElse sets a field that is missing or empty text, if there is a value for it.
func orElse(n, value *node.Node, path ...string) *node.Node {
	if now := node.Get(n, path...); value == nil || now != nil && (!node.IsScalar(now) || node.Text(now) != "") {
		return n
	}
	return node.With(n, value, path...)
}
