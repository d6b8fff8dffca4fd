package diff

import (
	"cmp"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/schemas"
)

// item is one object of one side. It holds compact JSON or a way to build the tree, so that no fleet is in memory as trees.
type item struct {
	object.ID
	target string
	// cluster is the one that the object is generated for, if any.
	cluster object.ID
	// identity is set for an agent that Sveltos finds by its labels.
	identity             sveltos.Identity
	generated, predicted bool
	// override says that the object is a ConfigMap of patches that precast made for Sveltos.
	override bool

	json  []byte
	build func() *node.Node
}

// describe returns the item of an object, without its content.
func describe(o *object.Object) *item {
	it := &item{ID: o.ID, generated: registry.IsGenerated(o)}
	it.override = o.Is("", "ConfigMap") && !seal.Is(o) && strings.HasPrefix(o.Annotation(object.SourceAnnotation), schemas.KindRenderConfig+"/")
	cluster, isForCluster := fleet.ParseCluster(o.Annotation(object.SourceAnnotation))
	if !isForCluster {
		return it
	}
	it.cluster = cluster
	// Of all that is generated for a cluster, only an agent with discovery labels stays in the management cluster.
	if identity, ok := sveltos.IdentityOf(o.Label); ok && o.Is("apps", "Deployment") {
		it.identity = identity
	} else {
		it.target = cluster.String()
	}
	return it
}

func compacted(o *object.Object) *item {
	it := describe(o)
	it.json = append([]byte(nil), node.JSON(object.Desired(o.Node))...) // The copy has no spare capacity.
	return it
}

func builtBy(target string, m object.Manifest) *item {
	it := describe(object.New(m.Build()))
	it.target, it.build = target, m.Build
	return it
}

// predictedBy marks the object as if it were written, so that a change of mode shows only what else changes.
// A webhook's edits are left out, since a rendered side cannot foresee them.
func predictedBy(o *generate.Object) *item {
	it := builtBy(o.Target, render.Marked(cmp.Or(o.BeforeAdmission, o)))
	it.predicted = true
	return it
}

func (it *item) tree() *node.Node {
	if it.build != nil {
		return it.build()
	}
	return node.FromValidJSON(it.json)
}

func (it *item) isForCluster() bool { return it.cluster.Kind != "" }
func (it *item) isAgent() bool      { return it.isForCluster() && it.Is("apps", "Deployment") }
func (it *item) isRBAC() bool       { return it.Group == "rbac.authorization.k8s.io" }

// agentName is what people call an agent, where its Deployment's name says little.
func (it *item) agentName() string {
	if it.identity.Feature != "" {
		return it.identity.Feature
	}
	return it.Name
}
