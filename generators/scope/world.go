package scope

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/undo"
)

// world holds the management cluster's objects, both inputs and generated ones, and the output so far.
type world struct {
	all  []*resource
	byID map[object.ID]*resource
	// bindings has the ClusterRoleBindings of each subject, bound how many bindings name each ClusterRole, and workloads those of each namespace.
	bindings      map[rbacv1.Subject][]*resource
	bound         map[string]int
	workloads     map[string][]*resource
	kinds         kinds.Scopes
	generatedOnly bool
	out           generate.Output
}

// resource is either an input or a generated object, before any ControllerScope has changed it.
type resource struct {
	object.ID
	input     *object.Object
	generated *generate.Object
	// index is a generated object's place in the output.
	index int
}

func (r *resource) tree() *node.Node {
	if r.input != nil {
		return r.input.Node
	}
	return r.generated.Build()
}

func newWorld(in *generate.Inputs, out generate.Output) *world {
	out.Objects, out.Edits = slices.Clone(out.Objects), slices.Clone(out.Edits)
	w := &world{byID: map[object.ID]*resource{}, kinds: kinds.NewScopes(in.Objects), generatedOnly: in.GeneratedOnly, out: out}
	add := func(r *resource) {
		if w.byID[r.ID] == nil {
			w.byID[r.ID], w.all = r, append(w.all, r)
		}
	}
	for i, o := range out.Objects {
		if o.Target == "" {
			add(&resource{ID: o.ID, generated: o, index: i})
		}
	}
	for _, o := range in.Objects {
		id := o.ID
		if id.Kind == clusterRoleKind || id.Kind == clusterBindingKind {
			id.Namespace = "" // Some charts write one, and the server ignores it.
		}
		add(&resource{ID: id, input: o})
	}
	slices.SortFunc(w.all, compareResources)
	w.index()
	return w
}

func compareResources(a, b *resource) int { return object.Compare(a.ID, b.ID) }

// index spares each of many scopes a search through the objects of all the others.
func (w *world) index() {
	w.bindings, w.bound, w.workloads = map[rbacv1.Subject][]*resource{}, map[string]int{}, map[string][]*resource{}
	for _, r := range w.all {
		if kinds.PodSpecPath(r.ID) != nil {
			w.workloads[r.Namespace] = append(w.workloads[r.Namespace], r)
		}
		if r.Group == rbacv1.GroupName && node.Text(r.tree(), "roleRef", "kind") == clusterRoleKind {
			w.bound[roleName(r)]++
		}
		if !r.Is(rbacv1.GroupName, clusterBindingKind) {
			continue
		}
		for _, written := range subjectsOf(r) {
			subject := rbacv1.Subject{Kind: node.Text(written, "kind"), Name: node.Text(written, "name")}
			if subject.Kind == rbacv1.ServiceAccountKind {
				subject.Namespace = node.Text(written, "namespace")
			}
			w.bindings[subject] = append(w.bindings[subject], r)
		}
	}
}

func (w *world) ofKind(group, kind string) []*resource {
	var found []*resource
	for _, r := range w.all {
		if r.Is(group, kind) {
			found = append(found, r)
		}
	}
	return found
}

func (w *world) report(findings ...finding.Finding) { w.out.Findings.Add(findings...) }

// add generates a new object.
func (c controller) add(typed any) {
	o := generate.New(c.source(), typed)
	o.FailureGroup = generate.NamespaceGroup(c.Deployment.Namespace)
	o.History = func() []generate.Step {
		return []generate.Step{{Cause: c.cause(c.FieldOf(o.Namespace)), Node: o.Build()}}
	}
	c.out.Objects = append(c.out.Objects, o)
}

// change edits an input so that the next pass can undo it, or adds a step to a generated object.
func (c controller) change(r *resource, cause generate.Cause, changes ...undo.Change) {
	if r.generated != nil {
		c.out.Objects[r.index] = withStep(c.out.Objects[r.index], cause, changes)
		return
	}
	for _, change := range changes {
		c.out.Edits = append(c.out.Edits, generate.Edit{
			Object: r.input.ID, Path: change.Path, Value: change.Value, First: change.First,
			Cause: func() generate.Cause { return cause },
		})
	}
	switch {
	case r.input.External:
		c.report(finding.New(scope.ScopeEditNotApplied, c.at(r), "is external, so what %s changes in it is never applied", c.Object.ID).
			WithFix("apply it from precast's output, such as through the Helm post-renderer, and do not mark it external"))
	case r.input.IsLocalConfig():
		c.report(finding.New(scope.ScopeEditNotApplied, c.at(r), "is local-config, so what %s changes in it is never applied", c.Object.ID).
			WithFix("remove the annotation %s", object.LocalConfigAnnotation))
	case c.generatedOnly:
		c.report(finding.New(scope.ScopeEditNotApplied, c.at(r), "is left out of the output, so the changes that %s makes to it are never applied", c.Object.ID).
			WithFix("render without --generated-only"))
	}
}

func withStep(before *generate.Object, cause generate.Cause, changes []undo.Change) *generate.Object {
	n := before.Build()
	for _, change := range changes {
		n = change.Apply(n)
	}
	step := generate.Step{Cause: cause, Node: n}
	for _, change := range changes {
		if wrote := undo.Resolve(n, change.Path); wrote != nil && node.IsScalar(change.Value) {
			step.Wrote = append(step.Wrote, wrote)
		}
	}
	return before.WithSteps(step)
}
