package output

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/emit"
	"precast.dev/precast/internal/render"
	"precast.dev/precast/internal/tree"
)

// managementFolder holds the management cluster's objects. A managed cluster's folder is its KIND/NS/NAME.
const managementFolder = "management"

// Folder returns where a target's objects go in a tree.
func Folder(target string) string { return cmp.Or(target, managementFolder) }

// TargetOf returns the target of a file in a tree, from its path with slashes.
func TargetOf(file string) string {
	parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
	for i := range max(0, len(parts)-2) {
		if cluster, ok := agent.ParseCluster(strings.Join(parts[i:i+3], "/")); ok {
			return cluster.String()
		}
	}
	return ""
}

// Tree writes a folder for each target, with a file for each object.
func Tree(dir string, byTarget map[string][]render.Manifest) error {
	var files []tree.File
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		for i, m := range byTarget[target] {
			id := m.ID
			if id.Name == "" {
				id.Name = "unnamed-" + strconv.Itoa(i) // It has a generateName.
			}
			files = append(files, tree.File{
				Path:    path.Join(Folder(target), tree.ObjectPath(id)),
				Content: func() []byte { return emit.Document(nil, m.Build()) },
			})
		}
	}
	return tree.Write(dir, files)
}
