package admission

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

// copiedFields returns the fields that an object has from its owner. An owner that does not find them
// as it wrote them makes another object, without end. Edits reach the pods, and the owner, instead.
func (c *call) copiedFields(tree *node.Node) []node.Path {
	owners := node.Items(node.Get(tree, "metadata", "ownerReferences"))
	switch {
	case len(owners) == 0:
	case c.Kind == "ReplicaSet":
		paths := append(labelsAmong(node.Get(tree, "spec", "selector", "matchLabels")), node.Path{"spec", "template"}, node.Path{"spec", "selector"})
		if isController(c.User.Username) {
			paths = append(paths, replicasPath) // A rollout ends only once the old ReplicaSet has none.
		}
		return paths
	case c.Kind == "Pod" && c.Operation == "CREATE" && isController(c.User.Username):
		// A pod does not say by which of its labels the owner selects it.
		return labelsAmong(node.Get(tree, "metadata", "labels"))
	case c.Kind == "ControllerRevision":
		return []node.Path{{"data"}}
	case c.Kind == "Job" && slices.ContainsFunc(owners, func(owner *node.Node) bool { return node.Text(owner, "kind") == "CronJob" }):
		return []node.Path{{"spec", "template"}}
	}
	return nil
}

func labelsAmong(labels *node.Node) (paths []node.Path) {
	for key := range node.Fields(labels) {
		paths = append(paths, node.Path{"metadata", "labels", key})
	}
	return paths
}

func mayEditLabels(op plugin.PatchOperation) bool {
	const labels = "/metadata/labels"
	return op.Op == "move" || strings.HasPrefix(op.Path, labels) || strings.HasPrefix(labels, op.Path)
}

// withoutHarm takes back the edits that an owner would fight, or that the API server would refuse.
func (r *review) withoutHarm(result outcome) outcome {
	// Most requests create a Pod, and are spared the parsing of a plugin's result.
	if len(result.Patch) == 0 || r.Operation == "CREATE" && r.Kind == "Pod" && !slices.ContainsFunc(result.Patch, mayEditLabels) {
		return result
	}
	current, stored, err := r.trees()
	edited, editErr := result.edited.tree()
	if err != nil || editErr != nil {
		return result
	}
	edit := editor{tree: edited, ops: slices.Clip(result.Patch)}
	for _, path := range slices.Concat(r.copiedFields(current), r.fixedFields(stored, current)) {
		edit.restore(path, node.Get(current, path...))
	}
	if r.Kind == "Pod" && stored != nil {
		edit.restore(node.Path{"spec"}, changedOnly(node.Get(stored, "spec"), node.Get(current, "spec"), node.Get(edited, "spec")))
	}
	switch {
	case edit.tree == edited:
		return result
	case node.Equal(edit.tree, current):
		return result.unedited()
	}
	result.Patch, result.edited = edit.ops, edit.outcome().edited
	return result
}

// fixedFields returns what an update must leave alone. A field that the client has changed may still
// be edited: the client may have sent its own manifest again, which the edits turn into what is stored.
func (c *call) fixedFields(stored, current *node.Node) (paths []node.Path) {
	if stored == nil {
		return nil
	}
	for _, field := range kinds.ImmutableFields(c.id(), node.Text(stored, "immutable") == "true") {
		if path := strings.Split(field, "."); node.Equal(node.Get(stored, path...), node.Get(current, path...)) {
			paths = append(paths, path)
		}
	}
	// An owner replaces a pod that it no longer selects, and whatever updated that pod will update the next.
	if c.Kind == "Pod" && len(node.Items(node.Get(stored, "metadata", "ownerReferences"))) > 0 {
		for _, label := range labelsAmong(node.Get(stored, "metadata", "labels")) {
			if node.Equal(node.Get(stored, label...), node.Get(current, label...)) {
				paths = append(paths, label)
			}
		}
	}
	if isTerminating(stored) {
		paths = append(paths, finalizers)
	}
	return paths
}

// changedOnly keeps the edits to those parts of a running pod that the client has changed.
// Nearly all the rest is immutable, and another image would restart a container.
func changedOnly(stored, current, edited *node.Node) *node.Node {
	switch {
	case node.Equal(stored, current):
		return current
	case node.IsMap(stored) && node.IsMap(current) && node.IsMap(edited):
		kept := edited
		for _, fields := range []*node.Node{edited, current} {
			for key := range node.Fields(fields) {
				before, now := node.Get(stored, key), node.Get(current, key)
				// Requests and limits are resized together.
				if key != "resources" || node.Equal(before, now) {
					kept = put(kept, changedOnly(before, now, node.Get(edited, key)), key)
				}
			}
		}
		return kept
	case node.IsList(stored) && node.IsList(edited) && node.Text(current, "0", "name") != "":
		var kept []*node.Node
		for _, item := range node.Items(edited) {
			name := node.Text(item, "name")
			if item = changedOnly(named(stored, name), named(current, name), item); item != nil {
				kept = append(kept, item)
			}
		}
		return node.List(kept...)
	}
	return edited
}

// put is node.With for a value that may be absent.
func put(tree, value *node.Node, path ...string) *node.Node {
	if value == nil {
		return node.Without(tree, path...)
	}
	return node.With(tree, value, path...)
}

func named(list *node.Node, name string) *node.Node {
	for _, item := range node.Items(list) {
		if node.Text(item, "name") == name {
			return item
		}
	}
	return nil
}

// passesOnceEdited reports whether a denied workload only lacks edits that were left to its pods.
func (c *Chain) passesOnceEdited(ctx context.Context, r *review, judge *entry) bool {
	tree, _ := r.current.tree()
	if r.Scope != Validating || r.Kind == "Pod" || kinds.PodSpecPath(r.id()) == nil || tree == nil {
		return false
	}
	trial, isCopy := review{call: r.call}, len(r.copiedFields(tree)) > 0
	trial.editsAsPod = true
	trial.Scope, trial.Endpoint = Mutating, strings.Replace(r.Endpoint, Validating.route(), Mutating.route(), 1)
	for _, e := range c.entries {
		// Other entries follow a sidecar's, as they do in the pod.
		wasLeftOut := isCopy || trial.isEdited || e.spec.Builtin == builtinSidecar
		if !wasLeftOut || e.spec.DryRun || !trial.matches(e) || !trial.reachesPods(e, tree) {
			continue
		}
		if result, err := trial.ask(ctx, e, trial.current, r.old); err == nil && len(result.Patch) > 0 {
			trial.current, trial.isEdited = result.edited, true
		}
	}
	if !trial.isEdited {
		return false
	}
	if result, _ := r.ask(ctx, judge, trial.current, r.old); !result.Allowed {
		return false
	}
	// It must be the edits that changed its mind, and not that this was a dry run.
	result, err := r.ask(ctx, judge, r.current, r.old)
	return err == nil && !result.Allowed
}

// reachesPods reports whether an entry will run when the pods of a workload are created.
// A webhook configuration that names a route for one kind may not send pods at all.
func (c *call) reachesPods(e *entry, workload *node.Node) bool {
	spec := kinds.PodSpecPath(c.id())
	creation := review{call: call{Request: c.Request, current: documentOf(node.Get(workload, spec[:len(spec)-1]...))}}
	creation.Operation, creation.Group, creation.Kind, creation.Resource, creation.SubResource = "CREATE", "", "Pod", "pods", ""
	creation.User = ControllerUser("replicaset-controller")
	return (c.Endpoint == "" || c.Endpoint == Mutating.route()) && creation.current.text != nil && creation.matches(e)
}
