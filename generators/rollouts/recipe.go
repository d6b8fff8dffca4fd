package rollouts

import (
	"iter"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// recipe is the inputs of an install, with the places they were read from.
type recipe struct {
	in      *generate.Inputs
	manager manager
	pin     pin
}

func (r recipe) install() install {
	return install{
		namespace: r.manager.Namespace, spec: r.manager.spec, settings: r.in.Settings.Rollouts,
		pinned: r.pin.selector, confined: r.manager.confinement != nil,
	}
}

func (r recipe) generate(parts []part) []*generate.Object {
	whole := r.install()
	var objects []*generate.Object
	for _, p := range parts {
		if p.wanted != nil && !p.wanted(whole) {
			continue
		}
		o := generate.New(r.manager.Object, p.build(whole))
		o.FailureGroup = generate.NamespaceGroup(r.manager.Namespace) // A renamed manager still means the same install.
		o.History = func() []generate.Step { return r.history(p) }
		objects = append(objects, o)
	}
	return objects
}

// history builds a part at every stage of the install, and keeps the stages that change it.
func (r recipe) history(p part) []generate.Step {
	var steps []generate.Step
	for cause, stage := range r.stages() {
		n := object.TreeOf(p.build(stage))
		if len(steps) == 0 || !node.Equal(n, steps[len(steps)-1].Node) {
			steps = append(steps, generate.Step{Cause: cause, Node: n})
		}
	}
	return steps
}

// stages yields the default install, and then the install after each setting,
// each field of the manager, its ControllerScope, and the pin.
func (r recipe) stages() iter.Seq2[generate.Cause, install] {
	return func(yield func(generate.Cause, install) bool) {
		stage := install{namespace: r.manager.Namespace}
		if !yield(generate.Cause{Kind: generate.ByDefault, Name: "Argo Rollouts install"}, stage) {
			return
		}
		for _, g := range grow(r.in.Settings.Rollouts) {
			stage.settings = g.value
			place := r.in.Setting(node.Path{"rollouts"}.Child(g.path...)...)
			if !yield(generate.Cause{Kind: generate.BySetting, Name: place.Field, Place: place}, stage) {
				return
			}
		}
		for _, g := range grow(r.manager.spec) {
			stage.spec = g.value
			if !yield(byInput(finding.At(r.manager.Object, node.Path{"spec"}.Child(g.path...)...)), stage) {
				return
			}
		}
		if scope := r.manager.confinement; scope != nil {
			stage.confined = true
			if !yield(byInput(finding.At(scope.Object, "spec", "deployment")), stage) {
				return
			}
		}
		if r.pin.selector != nil {
			stage.pinned = r.pin.selector
			yield(byInput(r.pin.at.child("selector").place()), stage)
		}
	}
}

func byInput(place finding.Place) generate.Cause {
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

// growth is a value that has all its fields up to the one at path.
type growth[T any] struct {
	path  node.Path
	value T
}

// grow rebuilds a value one field, map entry or list item at a time. It walks
// the value's tree, so a field that is added to the type needs nothing here.
func grow[T any](whole T) []growth[T] {
	var steps []growth[T]
	partial := node.Map()
	record := func(path node.Path) {
		step := growth[T]{path: path}
		decode.Into(partial, &step.value) // Part of a T always fits a T.
		steps = append(steps, step)
	}
	var walk func(parent node.Path, n *node.Node)
	walk = func(parent node.Path, n *node.Node) {
		for key, value := range node.Fields(n) {
			switch path := parent.Child(key); {
			case node.IsMap(value):
				partial = node.With(partial, node.Map(), path...)
				record(path) // An empty controllerResources already has an effect.
				walk(path, value)
			case node.IsList(value):
				for i := range value.Content {
					partial = node.With(partial, node.List(value.Content[:i+1]...), path...)
					record(path.Index(i))
				}
			default:
				partial = node.With(partial, value, path...)
				record(path)
			}
		}
	}
	walk(nil, node.From(whole))
	return steps
}
