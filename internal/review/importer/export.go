// Package importer works out, from an export of a live cluster, the pins and settings
// under which precast renders what already runs there.
package importer

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// keep drops what an import has no use for, Secrets included.
func keep(o *object.Object) *object.Object {
	switch {
	case isDeployment(o):
		if !isAgent(o) && o.Name != rolloutsName && controllerOf(o) == nil && operatorContainer(o) == nil {
			return nil
		}
	case o.Is("", "ConfigMap"), fleet.IsCluster(o.ID), isManager(o), isServiceMonitor(o):
	default:
		return nil
	}
	n := node.Without(node.Without(o.Node, "status"), "binaryData")
	n = node.Without(n, "metadata", "managedFields")
	return o.WithNode(node.Without(n, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"))
}

func isDeployment(o *object.Object) bool { return o.Is("apps", "Deployment") }
func isManager(o *object.Object) bool {
	return o.Is(schemas.RolloutsGroup, schemas.KindRolloutManager)
}

func isServiceMonitor(o *object.Object) bool {
	return o.Is("monitoring.coreos.com", "ServiceMonitor") && o.Name == rolloutsName
}

func isAgent(o *object.Object) bool {
	_, ok := sveltos.IdentityOf(o.Label)
	return ok
}

func isTerminating(o *object.Object) bool {
	return node.Text(o.Node, "metadata", "deletionTimestamp") != ""
}

// export is what runs in a cluster.
type export struct {
	sveltos  *liveSveltos
	rollouts *liveRollouts
	// findings are what is wrong there, whatever precast is told.
	findings finding.List
}

func readExport(objects []*object.Object) *export {
	objects = slices.DeleteFunc(slices.Clone(objects), isTerminating)
	slices.SortStableFunc(objects, func(a, b *object.Object) int { return object.Compare(a.ID, b.ID) })
	// Exports that were joined may overlap.
	objects = slices.CompactFunc(objects, func(a, b *object.Object) bool { return a.ID == b.ID })

	e := &export{}
	e.sveltos, e.rollouts = readSveltos(objects, &e.findings), readRollouts(objects, &e.findings)
	if e.isEmpty() {
		e.findings.Add(finding.New(finding.NothingToImport, finding.Place{},
			"the export has no Sveltos agent or controller, and no Argo Rollouts install or operator"))
	}
	return e
}

func (e *export) isEmpty() bool { return !e.sveltos.exists() && !e.rollouts.exists() }

// asInput returns a live object as Sveltos and the operator read it, whether or not precast wrote it.
func asInput(o *object.Object) *object.Object {
	return o.WithNode(object.WithoutAnnotations(o.Node, func(key string) bool {
		return key == object.SourceAnnotation || key == object.OriginalAnnotation
	}))
}
