package warmer

import (
	"encoding/json"
	"slices"
)

// workload is a Pod, or a step on the way to a pod template.
type workload struct {
	Spec, Template, JobTemplate                     *workload
	InitContainers, Containers, EphemeralContainers []struct{ Image string }
}

// images lists what a Pod or a pod template runs.
func images(object []byte) []string {
	var w workload
	// A field of another shape, in a kind that is no workload, names no image.
	_ = json.Unmarshal(object, &w)
	return w.images()
}

func (w *workload) images() []string {
	if w == nil {
		return nil
	}
	found := slices.Concat(w.Spec.images(), w.Template.images(), w.JobTemplate.images())
	for _, container := range slices.Concat(w.InitContainers, w.Containers, w.EphemeralContainers) {
		found = append(found, container.Image)
	}
	return found
}
