package krm

import (
	"cmp"
	"path"
	"strings"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
)

// generatedFolder is where kpt writes new objects.
const generatedFolder = "generated"

func fileOf(o *object.Object) string {
	return cmp.Or(o.Annotation(object.PathAnnotation), o.Annotation(object.LegacyPathAnnotation))
}

// placed tells the host where each generated object goes: where the last pass
// left it, or, if the host keeps files, into a file that nothing else is in.
func placed(generated []object.Manifest, items []*object.Object) []object.Manifest {
	earlier, files, wanted := map[object.ID]*object.Object{}, map[string]bool{}, object.IDs(generated)
	for _, o := range items {
		if registry.IsGenerated(o) {
			earlier[o.ID] = o
		}
		// An object that is dropped frees its file. If a later function renamed it, its successor needs that very file.
		if file := fileOf(o); file != "" {
			file = strings.ToLower(path.Clean(file))
			files[file] = files[file] || !registry.IsGenerated(o) || wanted[o.ID]
		}
	}
	result := make([]object.Manifest, len(generated))
	for i, m := range generated {
		result[i] = object.Manifest{ID: m.ID, Build: func() *node.Node {
			if old := earlier[m.ID]; old != nil {
				return withHostAnnotationsOf(old, m.Build())
			} else if len(files) == 0 {
				return m.Build()
			}
			return inFile(freeFile(m.ID, files), m.Build())
		}}
	}
	return result
}

func withHostAnnotationsOf(old *object.Object, n *node.Node) *node.Node {
	annotations := node.Get(n, "metadata", "annotations")
	for key, value := range node.Fields(node.Get(old.Node, "metadata", "annotations")) {
		if object.IsHostAnnotation(key) {
			annotations = node.With(annotations, value, key)
		}
	}
	return node.With(n, annotations, "metadata", "annotations")
}

func freeFile(id object.ID, taken map[string]bool) string {
	file := path.Join(generatedFolder, outdir.ObjectPath(id))
	for taken[strings.ToLower(file)] {
		file = strings.TrimSuffix(file, ".yaml") + "_.yaml"
	}
	return file
}

var firstInFile = node.String("0")

func inFile(file string, n *node.Node) *node.Node {
	annotations := node.With(node.Get(n, "metadata", "annotations"), node.String(file), object.PathAnnotation)
	return node.With(n, node.With(annotations, firstInFile, object.IndexAnnotation), "metadata", "annotations")
}
