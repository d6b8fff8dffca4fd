package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/kube"
)

// Stream is rendered output that is fit to be applied.
type Stream struct {
	// Items are in the order of applying, and do not include the seal.
	Items []*Item
	Seal  *seal.Seal
	// sealJSON is the seal as rendered, from which the set's record is made.
	sealJSON []byte
	// namespace is for namespaced objects that name none.
	namespace string
	// wasRead is false for a render made in this process.
	wasRead, isResolved bool
	// isPart and rest are set by Part.
	isPart bool
	rest   map[object.ID]bool
}

// IsUnverified reports whether the stream may be cut short or unrendered: it was read from outside, and has no seal.
func (s *Stream) IsUnverified() bool { return s.wasRead && s.Seal == nil }

// Item is one object of a stream. It is held as text, which is a tenth the size of a tree.
type Item struct {
	object.ID
	APIVersion string
	// Resource is set by Resolve, if the cluster serves the kind.
	Resource kube.Resource
	// Source is the input that the object was generated for, or "" for an input.
	Source string
	// Traits are zero for an input.
	Traits generate.Traits
	JSON   []byte
	// AmongFew marks an item of a small Part, for which listing all objects of a kind would be wasteful.
	AmongFew bool

	labels, annotations pairs
	// isLast marks the object that was read last, the only one that a cut can have damaged.
	isLast bool
	// awaitsCRD says that the stream itself defines the kind.
	awaitsCRD bool
}

// Label returns the value of one of the object's labels, or "".
func (item *Item) Label(key string) string { return item.labels.get(key) }

// Annotation returns the value of one of the object's annotations, or "".
func (item *Item) Annotation(key string) string { return item.annotations.get(key) }

// pairs are keys with their values, in a fraction of the memory that a tree or a map takes.
type pairs [][2]string

func pairsOf(mapping *node.Node) (all pairs) {
	for key, value := range node.Fields(mapping) {
		all = append(all, [2]string{key, node.Text(value)})
	}
	return all
}

func (all pairs) get(key string) string {
	for _, pair := range all {
		if pair[0] == key {
			return pair[1]
		}
	}
	return ""
}

func (item *Item) isServed() bool { return item.Resource.Kind != "" }

// Resolve returns the stream with each object under the ID that it has in the cluster: a namespaced one
// that names no namespace gets the default, and a cluster-scoped one has none. It leaves the receiver as it is.
func (s *Stream) Resolve(ctx context.Context, client *kube.Client) (*Stream, error) {
	if s.isResolved {
		return s, nil
	}
	resources := map[[2]string]kube.Resource{}
	for _, item := range s.Items {
		key := [2]string{item.APIVersion, item.Kind}
		if _, known := resources[key]; !known {
			resource, err := client.Resource(ctx, item.APIVersion, item.Kind)
			if resources[key] = resource; err != nil && !errors.Is(err, kube.ErrNotServed) {
				return nil, fmt.Errorf("asking the cluster about %w", err)
			}
		}
	}
	return s.resolve(func(item *Item) kube.Resource { return resources[[2]string{item.APIVersion, item.Kind}] })
}

func (s *Stream) resolve(resourceOf func(*Item) kube.Resource) (*Stream, error) {
	scopes := map[schema.GroupKind]string{}
	for _, item := range Where(s.Items, func(item *Item) bool { return item.Is("apiextensions.k8s.io", "CustomResourceDefinition") }) {
		crd := item.Body()
		scopes[schema.GroupKind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}] = crd.Text("spec", "scope")
	}
	resolved := *s
	resolved.Items, resolved.isResolved = make([]*Item, len(s.Items)), true
	for i, rendered := range s.Items {
		item := *rendered
		scope, isDefined := scopes[schema.GroupKind{Group: item.Group, Kind: item.Kind}]
		item.Resource, item.awaitsCRD, resolved.Items[i] = resourceOf(rendered), isDefined, &item
		if item.Resource.Namespaced || !item.isServed() && scope == "Namespaced" {
			item.Namespace = cmp.Or(item.Namespace, s.namespace, "default")
		} else if item.isServed() || isDefined {
			item.Namespace = ""
		}
	}
	return &resolved, resolved.sort()
}

// sort puts the items in the order of applying, and refuses two with one ID.
func (s *Stream) sort() error {
	slices.SortFunc(s.Items, func(a, b *Item) int { return object.Compare(a.ID, b.ID) })
	for i := 1; i < len(s.Items); i++ {
		if s.Items[i-1].ID == s.Items[i].ID {
			return fmt.Errorf("the stream holds %s twice: remove one", s.Items[i].ID)
		}
	}
	return nil
}
