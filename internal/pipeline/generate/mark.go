package generate

import (
	"strings"

	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// marks is all that precast writes on an object, but for its source.
type marks struct {
	keep   keep.Marks
	traits writtenTraits
}

func (o *Object) marks(source string, n *node.Node) marks {
	m := marks{o.Marks, o.written(source, node.Get(n, "metadata", "labels"))}
	if m.keep == (keep.Marks{}) && (o.Is("", "Secret") || o.Is("", "Namespace")) {
		m.keep = keep.Always
	}
	return m
}

func (m marks) on(n, source *node.Node) *node.Node {
	annotations := m.traits.addTo(m.keep.Join(node.Get(n, "metadata", "annotations")))
	return node.With(n, node.With(annotations, source, object.SourceAnnotation), "metadata", "annotations")
}

// Mark puts the object's keep marks, traits and source on a tree of it. They go on after every patch and edit.
func (o *Object) Mark(n *node.Node) *node.Node {
	source := o.Source.String()
	return o.marks(source, n).on(n, node.String(source))
}

// Marked returns the object as it is written.
func (o *Object) Marked() object.Manifest {
	if o.Mould == nil {
		return object.Manifest{ID: o.ID, Build: func() *node.Node { return o.Mark(o.Build()) }}
	}
	return object.Manifest{ID: o.ID, Pattern: o.markedPattern, Build: func() *node.Node {
		pattern, values := o.markedPattern()
		return pattern.Fill(values)
	}}
}

// Unmarked returns the object as Build gives it.
func (o *Object) Unmarked() object.Manifest {
	if o.Mould == nil {
		return object.Manifest{ID: o.ID, Build: o.Build}
	}
	return object.Manifest{ID: o.ID, Pattern: func() (*object.Pattern, []string) { return o.Mould.Pattern, o.Values() }, Build: o.Build}
}

// IsMark reports whether a label or annotation is precast's own, or one that it writes for other tools.
func IsMark(key string) bool {
	return strings.HasPrefix(key, object.KeyPrefix) || keep.IsMark(key) || key == SyncWaveAnnotation
}
