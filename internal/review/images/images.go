// Package images lists the images that a render would have clusters pull.
package images

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

// Image is one reference, as it is written, and all that use it.
type Image struct {
	Image  string `json:"image"`
	UsedBy []Use  `json:"usedBy"`
}

// Use is a container or a volume that names an image.
type Use struct {
	// Target is the managed cluster. Empty means the management cluster.
	Target    string    `json:"target,omitempty"`
	Object    object.ID `json:"object"`
	Container string    `json:"container,omitempty"`
	Volume    string    `json:"volume,omitempty"`
	// Source is the input that the object is generated for.
	Source string `json:"source,omitempty"`
	// Predicted says that an operator will build the object, under a name of its own.
	Predicted bool `json:"predicted,omitempty"`

	image string
}

// List returns the images of every target, or of the one that the render was asked for, sorted.
func List(result *render.Result, generatedOnly bool) []Image {
	byImage := map[string][]Use{}
	for _, use := range slices.Concat(parallel.Map(workloads(result), workload.uses)...) {
		if use.image != "" && (use.Source != "" || !generatedOnly) {
			byImage[use.image] = append(byImage[use.image], use)
		}
	}
	images := []Image{}
	for _, image := range slices.Sorted(maps.Keys(byImage)) {
		images = append(images, Image{Image: image, UsedBy: byImage[image]})
	}
	return images
}

// workload is an object with a pod template.
type workload struct {
	object.Manifest
	target    string
	predicted bool
}

func workloads(result *render.Result) []workload {
	var all []workload
	for target, manifests := range result.ByTarget() {
		for _, m := range manifests {
			all = append(all, workload{Manifest: m, target: target})
		}
	}
	for _, o := range result.Predicted() {
		all = append(all, workload{Manifest: o.Marked(), target: o.Target, predicted: true})
	}
	all = slices.DeleteFunc(all, func(u workload) bool { return kinds.PodSpecPath(u.ID) == nil })
	slices.SortStableFunc(all, func(a, b workload) int { return cmp.Or(cmp.Compare(a.target, b.target), object.Compare(a.ID, b.ID)) })
	return all
}

func (u workload) uses() []Use {
	n := u.Build()
	common := Use{Target: u.target, Object: u.ID, Source: node.Text(n, "metadata", "annotations", object.SourceAnnotation), Predicted: u.predicted}
	var uses []Use
	for _, container := range kinds.Containers(u.ID, n) {
		use := common
		use.Container, use.image = node.Text(container, "name"), node.Text(container, "image")
		uses = append(uses, use)
	}
	for _, volume := range node.Items(node.Get(n, kinds.PodSpecPath(u.ID).Child("volumes")...)) {
		use := common
		use.Volume, use.image = node.Text(volume, "name"), node.Text(volume, "image", "reference")
		uses = append(uses, use)
	}
	return uses
}

// Write writes the images as a JSON document, or else one a line.
func Write(w io.Writer, images []Image, format finding.Format) error {
	if format == finding.JSON {
		return finding.WriteJSON(w, map[string][]Image{"images": images})
	}
	var text strings.Builder
	for _, image := range images {
		text.WriteString(finding.Printable(image.Image) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
