package live

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
)

// boundNamespace returns the namespace in which a ClusterRoleBinding looks for a controller's ServiceAccount, or "".
func boundNamespace(o *object.Object) string {
	if !o.Is("rbac.authorization.k8s.io", "ClusterRoleBinding") {
		return ""
	}
	for _, subject := range node.Items(node.Get(o.Node, "subjects")) {
		if name := node.Text(subject, "name"); name == "classifier-manager" || name == addonController {
			return node.Text(subject, "namespace")
		}
	}
	return ""
}

func isLive(o *object.Object) bool { return node.Text(o.Node, "metadata", "uid") != "" }

// inReleaseNamespace does what Helm does on install: older charts leave the namespace off their objects, and only their bindings name it.
// An object that is also in the export as it runs is dropped.
func inReleaseNamespace(objects []*object.Object, findings *finding.List) []*object.Object {
	running, bound := adopt.Tally{}, adopt.Tally{}
	var rendered *object.Object
	for _, o := range objects {
		if namespace := boundNamespace(o); namespace != "" {
			bound.Add(namespace, o.Name)
		} else if isController(o) && !isLive(o) {
			rendered = o
		} else if o.Namespace != "" && (isController(o) || isAgent(o)) {
			running.Add(o.Namespace, o.Name)
		}
	}
	if rendered == nil {
		return objects
	}
	known := cmp.Or(rendered.Namespace, bound.MostCommon())
	if known == "" || known == metav1.NamespaceDefault { // helm template uses default if it is given no namespace.
		if known = cmp.Or(running.MostCommon(), known, sveltos.DefaultNamespace); len(running) == 0 {
			findings.Add(finding.New(sveltos.ChartNamespaceAssumed, finding.At(rendered), "taking %s as the namespace of Sveltos", known))
		}
	}
	exported := object.IDs(objects)
	var placed []*object.Object
	for _, o := range objects {
		isOfChart := o.Namespace == "" || o.Namespace == rendered.Namespace && !isLive(o) && o.Label("helm.sh/chart") != ""
		if isOfChart && o.Namespace != known && (isController(o) || o.Is("", "ConfigMap")) {
			o = o.WithNode(node.With(o.Node, node.String(known), "metadata", "namespace"))
			if o.Namespace = known; exported[o.ID] {
				continue
			}
		}
		placed = append(placed, o)
	}
	return placed
}
