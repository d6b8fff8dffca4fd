package sveltos

import (
	"slices"

	"precast.dev/precast/internal/model/node"
)

// mergeKeys are the fields by which a strategic merge patch selects a list item. They do not count as written by the patch.
var mergeKeys = []string{"name", "mountPath", "devicePath", "containerPort", "port", "protocol", "ip", "topologyKey"}

// written returns the fields that a patch set, even to the value that they already had. A patched tree shares
// its untouched nodes with the original, so these are the scalars with a new address.
func written(p *namedPatch, before, after *node.Node) []node.Path {
	kept := map[*node.Node]bool{}
	eachScalar(before, nil, func(_ node.Path, n *node.Node) { kept[n] = true })
	var paths []node.Path
	eachScalar(after, nil, func(path node.Path, n *node.Node) {
		if !kept[n] && (!p.IsMerge() || !isMergeKey(after, path)) {
			paths = append(paths, slices.Clone(path))
		}
	})
	return paths
}

func isMergeKey(root *node.Node, path node.Path) bool {
	last := len(path) - 1
	return last >= 2 && slices.Contains(mergeKeys, path[last]) && node.IsList(node.Get(root, path[:last-1]...))
}

// differing returns the scalars of n that other does not have in the same place.
func differing(n, other *node.Node) []node.Path {
	var paths []node.Path
	eachScalar(n, nil, func(path node.Path, scalar *node.Node) {
		if !node.Equal(scalar, node.Get(other, path...)) {
			paths = append(paths, slices.Clone(path))
		}
	})
	return paths
}

func eachScalar(n *node.Node, path node.Path, visit func(node.Path, *node.Node)) {
	if node.IsScalar(n) {
		visit(path, n)
	}
	for key, value := range node.Fields(n) {
		eachScalar(value, path.Child(key), visit)
	}
	for i, item := range node.Items(n) {
		eachScalar(item, path.Index(i), visit)
	}
}
