package load

import (
	"path"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/kustomize"
)

func severalOverlays(overlays []*kustomize.Kustomization) finding.Finding {
	return finding.New(finding.SeveralOverlays, finding.Place{}, "%s each list precast, and cannot be one render", finding.Plural(len(overlays), "kustomization")).
		WithFix("render each of these folders on its own: %s", finding.Enumerate(folderNames(overlays)))
}

func folderNames(overlays []*kustomize.Kustomization) []string {
	var names []string
	for _, k := range overlays {
		names = append(names, k.Folder().Name)
	}
	return names
}

// suggestFolders improves the fix of errors that come of rendering several environments at once.
func (in *Inputs) suggestFolders(findings finding.List) {
	if !findings.Failed() {
		return
	}
	var configured []string
	for _, o := range in.Objects {
		if folder := path.Dir(o.File); isRenderConfig(o) && !slices.Contains(configured, folder) {
			configured = append(configured, folder)
		}
	}
	overlays := slices.DeleteFunc(outermost(slices.Concat(in.plan.built, in.plan.ignored)), func(k *kustomize.Kustomization) bool {
		return k.IsComponent() || len(k.Folders()) == 1
	})
	for i, f := range findings {
		switch isClash := f.Is(finding.MultipleRenderConfigs) || f.Is(finding.DuplicateObject); {
		case isClash && len(overlays) > 1:
			findings[i].Fix += "; or render each overlay on its own, with --kustomize Always: " + finding.Enumerate(folderNames(overlays))
		case isClash && len(configured) > 1:
			findings[i].Fix += "; or render each folder on its own: " + finding.Enumerate(configured)
		}
	}
}
