package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"precast.dev/precast/internal/model/object"
)

// Meta is a live object of which only the metadata was read.
type Meta = metav1.PartialObjectMetadata

// ID returns the ID of an object of this kind.
func (r Resource) ID(o metav1.Object) object.ID {
	return object.ID{Group: r.Group, Kind: r.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Body is a whole object of any kind.
type Body map[string]any

// ParseBody reads JSON that precast wrote, and panics on anything else.
func ParseBody(text []byte) Body {
	var fields map[string]any
	if err := utiljson.Unmarshal(text, &fields); err != nil {
		panic("an object is not JSON: " + err.Error())
	}
	return fields
}

// JSON encodes the object, with sorted keys.
func (b Body) JSON() []byte {
	text, _ := json.Marshal(b) // It came from JSON.
	return text
}

// Get returns a field without copying it, or nil.
func (b Body) Get(path ...string) any {
	found, _, _ := unstructured.NestedFieldNoCopy(b, path...)
	return found
}

// Text returns a string field, or "".
func (b Body) Text(path ...string) string {
	found, _ := b.Get(path...).(string)
	return found
}

// Items returns the objects in a list field, without copying them.
func (b Body) Items(path ...string) (items []Body) {
	list, _ := b.Get(path...).([]any)
	for _, item := range list {
		if fields, isMap := item.(map[string]any); isMap {
			items = append(items, fields)
		}
	}
	return items
}

// Set sets a field, and creates the maps that lead to it.
func (b Body) Set(value any, path ...string) {
	parent := map[string]any(b)
	for _, key := range path[:len(path)-1] {
		child, isMap := parent[key].(map[string]any)
		if !isMap {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}

// Remove removes a field, if it is there.
func (b Body) Remove(path ...string) { unstructured.RemoveNestedField(b, path...) }

// Digest returns a hash that fits in a label value.
func Digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:10])
}
