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
	tree, err := c.current.tree()
	spec := kinds.PodSpecPath(c.id())
	if err != nil || spec == nil || !node.IsMap(node.Get(tree, spec...)) || c.SubResource != "" || c.hasFixedPods(tree) || c.mirrorsOwner(tree) {
		return allow(), err
	}
	edit := editor{tree: tree}
	has := func(list, name string) bool {
		return slices.ContainsFunc(node.Items(node.Get(edit.tree, spec.Child(list)...)), func(n *node.Node) bool { return node.Text(n, "name") == name })
	}
	if name := s.Container.Name; name != "" && !has("containers", name) && !has("initContainers", name) {
		edit.append(spec.Child(s.list()), s.containerTree())
	}
	for _, volume := range s.Volumes {
		if !has("volumes", volume.Name) {
			edit.append(spec.Child("volumes"), node.From(volume))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Annotations)) {
		at, value := spec[:len(spec)-1].Child("metadata", "annotations", key), node.String(s.Annotations[key])
		if now := node.Get(edit.tree, at...); now == nil || node.Text(now) != s.Annotations[key] {
			edit.set(at, value)
		}
	}
	return edit.outcome(), nil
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
