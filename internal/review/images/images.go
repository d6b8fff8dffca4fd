// Package images lists the images that a render would have clusters pull.
package images

import (
	"cmp"
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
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
	for _, use := range slices.Concat(parallel.Map(workloads(result), user.uses)...) {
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

// user is an object that runs pods.
type user struct {
	object.Manifest
	target    string
	predicted bool
}

func workloads(result *render.Result) []user {
	var users []user
	for target, manifests := range result.ByTarget() {
		for _, m := range manifests {
			users = append(users, user{Manifest: m, target: target})
		}
	}
	for _, o := range result.Predicted() {
		users = append(users, user{Manifest: render.Marked(o), target: o.Target, predicted: true})
	}
	users = slices.DeleteFunc(users, func(u user) bool { return kinds.PodSpecPath(u.ID) == nil })
	slices.SortStableFunc(users, func(a, b user) int { return cmp.Or(cmp.Compare(a.target, b.target), object.Compare(a.ID, b.ID)) })
	return users
}

func (u user) uses() []Use {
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
