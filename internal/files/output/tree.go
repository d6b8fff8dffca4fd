package output

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
)

// managementFolder holds the management cluster's objects. A managed cluster's folder is its KIND/NS/NAME.
const managementFolder = "management"

// Folder returns where a target's objects go in a tree.
func Folder(target string) string { return cmp.Or(target, managementFolder) }

// TargetOf returns the target of a file in a tree, from its path with slashes.
func TargetOf(file string) string {
	parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
	for i := range max(0, len(parts)-2) {
		if cluster, ok := fleet.ParseCluster(strings.Join(parts[i:i+3], "/")); ok {
			return cluster.String()
		}
	}
	return ""
}

// Tree writes a folder for each target, with a file for each object.
// Without the management cluster the render is of one target, and the others' folders stay.
func Tree(dir string, shard fleet.Shard, byTarget map[string][]object.Manifest) error {
	return outdir.Update(dir, func() ([]outdir.File, error) { return treeFiles(dir, shard, byTarget) })
}

func treeFiles(dir string, shard fleet.Shard, byTarget map[string][]object.Manifest) ([]outdir.File, error) {
	files, err := shardMarker(shard, dir)
	if err != nil {
		return nil, err
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		for i, m := range byTarget[target] {
			id := m.ID
			if id.Name == "" {
				id.Name = "unnamed-" + strconv.Itoa(i) // It has a generateName.
			}
			files = append(files, outdir.File{
				Path:    path.Join(Folder(target), outdir.ObjectPath(id)),
				Content: func() []byte { return m.AppendYAML(nil) },
			})
		}
	}
	if _, isWhole := byTarget[""]; !isWhole {
		others, err := filesOfOtherTargets(dir, byTarget)
		if err != nil {
			return nil, err
		}
		files = append(files, others...)
	}
	return files, nil
}

func filesOfOtherTargets(dir string, byTarget map[string][]object.Manifest) ([]outdir.File, error) {
	folder := os.DirFS(dir)
	written, err := outdir.Written(folder, ".")
	if err != nil {
		return nil, err
	}
	var files []outdir.File
	for _, file := range written {
		if _, rendered := byTarget[TargetOf(file)]; rendered || file == shardFile {
			continue
		}
		content, err := fs.ReadFile(folder, file)
		if err == nil {
			files = append(files, outdir.File{Path: file, Content: func() []byte { return content }})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}
