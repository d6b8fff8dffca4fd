package admission

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

var containerLists = []string{"initContainers", "containers"}

// rollsOut reports an update that gives a workload another pod template, and so new pods in any case.
func (c *call) rollsOut(stored, current *node.Node) bool {
	spec := kinds.PodSpecPath(c.id())
	if spec == nil || stored == nil || c.Kind == "Pod" || c.Kind == "Job" || len(c.copiedFields(current)) > 0 {
		return false
	}
	template := spec[:len(spec)-1]
	return !node.Equal(node.Get(stored, template...), node.Get(current, template...))
}

// wasInjected reports whether admission put an item into a list of the stored object.
// The API server notes who wrote which field before it calls webhooks, so such an item has no manager.
func wasInjected(stored, current *node.Node, list node.Path, name string) bool {
	if named(node.Get(stored, list...), name) == nil || named(node.Get(current, list...), name) == nil {
		return false
	}
	fields := node.Path{"fieldsV1"}
	for _, step := range list {
		fields = append(fields, "f:"+step)
	}
	// Without a manager of the containers, nothing is on record: the fields were cleared, or a custom resource has them as one value.
	containers, isOnRecord := fields[:len(fields)-1].Child("f:containers"), false
	for _, manager := range node.Items(node.Get(current, "metadata", "managedFields")) {
		if node.Get(manager, fields.Child(`k:{"name":"`+name+`"}`)...) != nil {
			return false
		}
		for key := range node.Fields(node.Get(manager, containers...)) {
			isOnRecord = isOnRecord || strings.HasPrefix(key, "k:")
		}
	}
	return isOnRecord
}

// withFreshSidecars renews the containers that a plugin once added to a template, when the pods restart anyway.
// Plugins leave a container of their sidecar's name alone, so this one is asked what it adds to a template without them.
func (r *review) withFreshSidecars(ctx context.Context, e *entry, result outcome) outcome {
	if r.Scope != Mutating || r.Operation != "UPDATE" || r.Kind == "Pod" || e.spec.Builtin != "" || e.spec.CEL != nil || kinds.PodSpecPath(r.id()) == nil {
		return result
	}
	current, stored, err := r.trees()
	if err != nil || !r.rollsOut(stored, current) {
		return result
	}
	spec, bare := kinds.PodSpecPath(r.id()), current
	for _, list := range containerLists {
		items := node.Items(node.Get(current, spec.Child(list)...))
		own := slices.DeleteFunc(slices.Clone(items), func(c *node.Node) bool { return wasInjected(stored, current, spec.Child(list), node.Text(c, "name")) })
		if len(own) < len(items) {
			bare = node.With(bare, node.List(own...), spec.Child(list)...)
		}
	}
	if bare == current {
		return result
	}
	anew, err := r.ask(ctx, e, documentOf(bare), r.old)
	if err != nil || len(anew.Patch) == 0 {
		return result
	}
	edit := editor{tree: current, ops: slices.Clip(result.Patch)}
	if len(result.Patch) > 0 {
		edit.tree, _ = result.edited.tree()
	}
	fresh, _ := anew.edited.tree()
	for path, container := range kinds.Containers(r.id(), edit.tree) {
		list, name := path[:len(path)-1], node.Text(container, "name")
		if renewed := named(node.Get(fresh, list...), name); renewed != nil && wasInjected(stored, current, list, name) {
			edit.replace(path, renewed)
		}
	}
	result.Patch, result.edited = edit.ops, edit.outcome().edited
	return result
}
