package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// savedAnnotations is a field that carries an object's annotations past the last steps of a build.
const savedAnnotations = "precastSavedAnnotations"

// stage is how far a layer is built.
type stage int

const (
	// beforeHashes is what a function gets: local-config objects too, with kustomize's annotations, before hashes and name references.
	beforeHashes stage = iota
	finishedWithLocalConfig
	finished
)

// gather returns the objects of a layer.
func (k *Kustomization) gather(l *layer, until stage) ([]*object.Object, finding.List) {
	files, outputs := l.contents()
	// The reader's limits and findings come first, as the library has no limits and names no lines.
	read, findings := k.source.ReadFiles(files, k.options)
	for _, o := range read {
		quoteAmbiguousText(o.Node)
	}
	for _, out := range outputs {
		read = append(read, out.objects()...)
	}
	switch {
	case l.onlyLists() && (until == beforeHashes || len(l.formerNames(read)) == 0):
		return read, findings
	case findings.Failed() || k.problems.Failed(): // The library must not see a layer that was refused.
		return nil, findings
	}
	built, err := runLibrary(k.source, stoppingAt(l, until), until != beforeHashes)
	if err != nil {
		return nil, append(findings, finding.New(finding.KustomizeFailed, finding.Place{File: l.file}, "%v", err))
	}
	origins := originsOf(read)
	return parallel.Map(built, func(n *node.Node) *object.Object {
		o := object.New(withSavedAnnotations(n))
		if o = withOrigin(o, origins.of(o), l.file); until == finishedWithLocalConfig {
			return o.WithNode(object.WithoutAnnotations(o.Node, object.IsHostAnnotation))
		}
		return o
	}), findings
}

// quoteAmbiguousText does to a tree that was just read what kustomize does: it takes yes, no and the like for text, even in a boolean field.
func quoteAmbiguousText(n *node.Node) {
	if n.Style == 0 && node.IsString(n) && emit.LooksTyped(n.Value) {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		quoteAmbiguousText(child)
	}
}

// stoppingAt returns the layer that the library must build to stop at a stage.
func stoppingAt(l *layer, until stage) *layer {
	if until == finished {
		return l
	}
	return &layer{folder: l.folder, resources: []resource{{base: l}}, transformers: annotationSavers(until)}
}

// annotationSavers returns transformers that copy each object's annotations aside, and then overwrite
// those by which the end of a build would drop the object, hash its name, or rewrite references to it.
func annotationSavers(until stage) []*object.Object {
	neutral := map[string]string{object.LocalConfigAnnotation: "false"}
	if until == beforeHashes {
		for _, key := range []string{
			object.PreviousKindsAnnotation, object.PreviousNamesAnnotation, object.PreviousNamespacesAnnotation, object.NeedsHashAnnotation,
		} {
			neutral[key] = "none"
		}
	}
	builtin := func(kind string, fields map[string]any) *object.Object {
		fields["apiVersion"], fields["kind"], fields["metadata"] = "builtin", kind, map[string]string{"name": "precast"}
		return object.New(node.From(fields))
	}
	return []*object.Object{
		builtin("PatchTransformer", map[string]any{
			"target": map[string]string{"name": ".*"},
			"patch":  `[{"op": "copy", "from": "/metadata/annotations", "path": "/` + savedAnnotations + `"}]`,
		}),
		builtin("AnnotationsTransformer", map[string]any{
			"annotations": neutral,
			"fieldSpecs":  []map[string]any{{"path": "metadata/annotations", "create": true}},
		}),
	}
}

// withSavedAnnotations undoes annotationSavers, whose patch also recorded the object's identity once more.
func withSavedAnnotations(n *node.Node) *node.Node {
	saved := node.Get(n, savedAnnotations)
	if saved == nil {
		return n
	}
	n = node.With(node.Without(n, savedAnnotations), saved, "metadata", "annotations")
	for _, key := range []string{object.PreviousKindsAnnotation, object.PreviousNamesAnnotation, object.PreviousNamespacesAnnotation} {
		if values := strings.Split(node.Text(saved, key), ","); len(values) > 1 {
			n = object.WithAnnotation(n, key, strings.Join(values[:len(values)-1], ","))
		} else {
			n = object.WithoutAnnotations(n, func(other string) bool { return other == key })
		}
	}
	return n
}

// origins finds the object that the library made another from.
type origins struct {
	byTag map[string]*object.Object
	// byIdentity holds nil for a first identity that several objects share.
	byIdentity map[object.ID]*object.Object
}

func originsOf(read []*object.Object) origins {
	all := origins{map[string]*object.Object{}, map[object.ID]*object.Object{}}
	for _, o := range read {
		if tag := o.Annotation(tagAnnotation); tag != "" {
			all.byTag[tag] = o
		}
		id := o.FirstID()
		if _, isTaken := all.byIdentity[id]; isTaken {
			o = nil
		}
		all.byIdentity[id] = o
	}
	return all
}

func (all origins) of(o *object.Object) *object.Object {
	return cmp.Or(all.byTag[o.Annotation(tagAnnotation)], all.byIdentity[o.FirstID()])
}

// withOrigin gives an object that the library built the file and lines of its origin, or else the kustomization's file.
func withOrigin(o, origin *object.Object, kustomization string) *object.Object {
	if o.File = kustomization; origin != nil {
		o.File, o.Lines, o.Node = cmp.Or(origin.File, kustomization), origin.Lines, withLayoutOf(origin.Node, o.Node)
	}
	return o
}

// withLayoutOf returns a tree with the lines and the order of keys of the tree that it was made from.
func withLayoutOf(origin, n *node.Node) *node.Node {
	var content []*node.Node
	switch {
	case origin == nil || origin.Kind != n.Kind:
		return n
	case node.IsMap(n):
		for i := 0; i < len(origin.Content); i += 2 {
			if value := node.Get(n, origin.Content[i].Value); value != nil {
				content = append(content, origin.Content[i], withLayoutOf(origin.Content[i+1], value))
			}
		}
		for key, value := range node.Fields(n) {
			if node.Get(origin, key) == nil {
				added := node.String(key)
				added.Line = origin.Line
				content = append(content, added, value)
			}
		}
	case node.IsList(n):
		content = slices.Clone(n.Content)
		for i := range min(len(content), len(origin.Content)) {
			content[i] = withLayoutOf(origin.Content[i], content[i])
		}
	case node.Equal(origin, n):
		return origin
	}
	laidOut := *n
	laidOut.Content, laidOut.Line = content, origin.Line
	return &laidOut
}
