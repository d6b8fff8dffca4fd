package kustomize

import "precast.dev/precast/internal/files/input"

// FileListingPrecast returns the kustomization file of a folder on disk if it, a base or
// a component lists precast, or might if it could be read. Otherwise it returns "".
func FileListingPrecast(dir string) string {
	source := input.Source{Paths: []string{dir}}
	folder, _, err := source.Follow(input.Path{Name: dir, Resolved: dir}, ".")
	if err != nil {
		return ""
	}
	if k := Open(source, folder, 0); k.ListsPrecast() {
		return k.File()
	}
	return ""
}
