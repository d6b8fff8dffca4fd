package argocd

import (
	"os"

	"precast.dev/precast/internal/pipeline/kustomize"
)

// markerFile makes the plugin claim a folder of plain inputs.
const markerFile = "precast.yaml"

// Discover returns the file for which the plugin claims the working directory, or "" if it does not.
//
// In doubt it claims. Argo CD would hand the folder to kustomize, which skips
// precast without a word, and everything that was generated would be pruned.
func Discover() string {
	if _, err := os.Lstat(markerFile); err == nil {
		return markerFile
	}
	return kustomize.FileListingPrecast(".")
}
