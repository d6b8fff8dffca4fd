package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

const builtinSidecar = "add_sidecar"

// sidecar is the configuration of add_sidecar.
type sidecar struct {
	// Container goes among the init containers if its restartPolicy is Always.
	Container corev1.Container `json:"container"`
	Volumes   []corev1.Volume  `json:"volumes"`
	// Annotations go on the pod.
	Annotations map[string]string `json:"annotations"`
}

func newAddSidecar(configuration string, _ Environment) (runner, error) {
	if strings.TrimSpace(configuration) == "" {
		return addDummySidecar, nil
	}
	var s sidecar
	if err := configure(configuration, &s); err != nil {
		return nil, err
	}
	if s.Container.Name == "" || s.Container.Image == "" {
		return nil, errors.New("set container.name and container.image")
	}
	if i := slices.IndexFunc(s.Volumes, func(v corev1.Volume) bool { return v.Name == "" }); i >= 0 {
		return nil, fmt.Errorf("set volumes[%d].name", i)
	}
	return s.inject, nil
}

// addDummySidecar is veradco's demonstration, which has no configuration.
func addDummySidecar(ctx context.Context, c *call) (outcome, error) {
	if c.Kind != "Pod" {
		return allow(), nil
	}
	s := sidecar{Annotations: map[string]string{"origin": "fromMutation"}}
	if c.Namespace == "special" {
		s.Container = corev1.Container{Name: "test-sidecar", Image: "busybox:stable", Command: []string{"sh", "-c", "while true; do echo sidecar; sleep 60; done"}}
	}
	return s.inject(ctx, c)
}

// inject adds what the pod lacks, going by names, so that a second pass changes nothing.
func (s sidecar) inject(_ context.Context, c *call) (outcome, error) {
	tree, stored, err := c.trees()
	spec := kinds.PodSpecPath(c.id())
	if err != nil || spec == nil || !node.IsMap(node.Get(tree, spec...)) || c.SubResource != "" || c.hasFixedPods(tree) && !c.editsAsPod {
		return allow(), err
	}
	edit := editor{tree: tree}
	if c.rollsOut(stored, tree) {
		s.withdraw(&edit, spec, stored)
	}
	// A client that sends its whole manifest again must get the template that is stored, or its pods would restart.
	isLeftOut := s.isIn(node.Get(stored, spec...)) && !s.isIn(node.Get(tree, spec...))
	// In a cluster the sidecar goes into the pods alone, where it cannot go stale. A render, which has no user, has no pods either.
	if c.Kind != "Pod" && c.User.Username != "" && !c.editsAsPod && !isLeftOut && c.reachesPods(c.entry, tree) {
		s = sidecar{Volumes: s.volumesMountedIn(c, edit.tree)}
	}
	s.add(&edit, spec)
	return edit.outcome(), nil
}

func (s sidecar) isIn(podSpec *node.Node) bool {
	return slices.ContainsFunc(containerLists, func(list string) bool { return named(node.Get(podSpec, list), s.Container.Name) != nil })
}

// withdraw removes from a template what an earlier policy may have put there under the same names.
func (s sidecar) withdraw(edit *editor, spec node.Path, stored *node.Node) {
	remove := func(list node.Path, name string) {
		if wasInjected(stored, edit.tree, list, name) {
			items := node.Get(edit.tree, list...)
			edit.remove(list.Index(slices.Index(items.Content, named(items, name))))
		}
	}
	for _, list := range containerLists {
		remove(spec.Child(list), s.Container.Name)
	}
	for _, volume := range s.Volumes {
		remove(spec.Child("volumes"), volume.Name)
	}
}

// volumesMountedIn returns the volumes without which the API server would refuse a workload.
func (s sidecar) volumesMountedIn(c *call, workload *node.Node) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(s.Volumes), func(v corev1.Volume) bool {
		for _, container := range kinds.Containers(c.id(), workload) {
			if named(node.Get(container, "volumeMounts"), v.Name) != nil || named(node.Get(container, "volumeDevices"), v.Name) != nil {
				return false
			}
		}
		return true
	})
}

func (s sidecar) add(edit *editor, spec node.Path) {
	if s.Container.Name != "" && !s.isIn(node.Get(edit.tree, spec...)) {
		edit.append(spec.Child(s.list()), s.containerTree())
	}
	for _, volume := range s.Volumes {
		if named(node.Get(edit.tree, spec.Child("volumes")...), volume.Name) == nil {
			edit.append(spec.Child("volumes"), node.From(volume))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		at, value := spec[:len(spec)-1].Child("metadata", "annotations", key), node.String(s.Annotations[key])
		if now := node.Get(edit.tree, at...); now == nil || node.Text(now) != s.Annotations[key] {
			edit.set(at, value)
		}
	}
}

func (s sidecar) list() string {
	if policy := s.Container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
		return "initContainers"
	}
	return "containers"
}

func (s sidecar) containerTree() *node.Node {
	tree := node.From(s.Container)
	if resources := node.Get(tree, "resources"); resources != nil && len(resources.Content) == 0 {
		return node.Without(tree, "resources")
	}
	return tree
}
