package diff

import (
	"cmp"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/seal"
)

// item is one object of one side. It holds compact JSON or a way to build the tree, so that no fleet is in memory as trees.
type item struct {
	object.ID
	target string
	// cluster is the one that the object is generated for, if any.
	cluster object.ID
	// operator names the controller that Role is about, if the object has one.
	operator string
	generate.Role
	generated, predicted, isSeal bool
	wave                         int
	// steering is known for an object that is predicted from inputs.
	steering *generate.Steering

	json  []byte
	build func() *node.Node
	// pattern is set for an object that differs from others only in its values.
	pattern *object.Pattern
	values  []string
}

// describe returns the item of an object, without its content or target.
func describe(o *object.Object) *item {
	it := &item{ID: o.ID, generated: registry.IsGenerated(o), isSeal: registry.IsGenerated(o) && seal.Is(o), wave: generate.WaveOf(o.Annotation)}
	if cluster, ok := fleet.ParseCluster(o.Annotation(object.SourceAnnotation)); ok {
		it.cluster = cluster
	}
	for op := range registry.Operators {
		if role, ok := op.RoleOf(o); ok {
			it.operator, it.Role = op.Name, role
		}
	}
	return it
}

func compactItem(o *object.Object) *item {
	it := describe(o)
	it.target = generate.TraitsOf(o.Label, o.Annotation).Target
	it.json = append([]byte(nil), node.JSON(object.Desired(o.Node))...) // The copy has no spare capacity.
	return it
}

func lazyItem(target string, m object.Manifest) (it *item) {
	if m.Pattern == nil {
		n := m.Build()
		if it = describe(object.New(n)); !it.generated { // An input's tree is in memory anyway.
			m.Build = func() *node.Node { return n }
		}
	} else {
		pattern, values := m.Pattern()
		it = describe(object.New(pattern.Head.Fill(values)))
		it.pattern, it.values = pattern, values
	}
	it.target, it.build = target, m.Build
	return it
}

// predictedItem marks the object as if it were written, so that a change of mode shows only what else changes.
// A webhook's edits are left out, since a rendered side cannot foresee them.
func predictedItem(o *generate.Object) *item {
	it := lazyItem(o.Target, cmp.Or(o.BeforeAdmission, o).Marked())
	it.predicted, it.operator = true, o.Operator
	return it
}

func (it *item) tree() *node.Node {
	if it.build != nil {
		return it.build()
	}
	return node.FromValidJSON(it.json)
}
