package importer

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

const (
	rolloutsName      = "argo-rollouts"
	nameLabel         = "app.kubernetes.io/name"
	trafficPluginsKey = "trafficRouterPlugins"
	metricPluginsKey  = "metricProviderPlugins"
)

var defaultSelector = map[string]string{nameLabel: rolloutsName}

func deploymentID(namespace string) object.ID {
	return object.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: rolloutsName}
}

func configID(namespace string) object.ID {
	return object.ID{Kind: "ConfigMap", Namespace: namespace, Name: rolloutsName + "-config"}
}

// install is a live Argo Rollouts Deployment. Its config and manager are nil where the export lacks them.
type install struct {
	*object.Object
	pod             corev1.PodTemplateSpec
	selector        map[string]string
	config, manager *object.Object
}

type liveRollouts struct {
	installs []install
	managers []*object.Object
	// operator is its container, or nil.
	operator       *node.Node
	serviceMonitor bool
}

func readRollouts(objects []*object.Object, findings *finding.List) *liveRollouts {
	r := &liveRollouts{}
	byID, managerIn := map[object.ID]*object.Object{}, map[string]*object.Object{}
	for _, o := range objects {
		switch byID[o.ID] = o; {
		case isManager(o):
			managerIn[o.Namespace] = asInput(o)
			r.managers = append(r.managers, asInput(o))
		case isServiceMonitor(o):
			r.serviceMonitor = true
		case isDeployment(o) && r.operator == nil:
			r.operator = operatorContainer(o)
		}
	}
	for _, o := range objects {
		if o.ID != deploymentID(o.Namespace) || managerIn[o.Namespace] == nil && !isManagedInstall(o) {
			continue
		}
		i := install{Object: o, config: byID[configID(o.Namespace)], manager: managerIn[o.Namespace]}
		decode.Into(node.Get(o.Node, "spec", "template"), &i.pod) // What does not fit shows as a change.
		findings.Add(i.readSelector()...)
		r.installs = append(r.installs, i)
	}
	return r
}

func (r *liveRollouts) exists() bool { return len(r.installs) > 0 || r.operator != nil }

// isManagedInstall tells the operator's and precast's installs from those of Argo's own chart and manifests.
func isManagedInstall(o *object.Object) bool {
	return registry.IsGenerated(o) || isOwnedByManager(o) || o.Label("app.kubernetes.io/component") == rolloutsName
}

func operatorContainer(o *object.Object) *node.Node {
	for _, c := range containers(o.Node) {
		if strings.Contains(node.Text(c, "image"), "argo-rollouts-manager") ||
			envValue(c, "NAMESPACE_SCOPED_ARGO_ROLLOUTS") != "" || envValue(c, "CLUSTER_SCOPED_ARGO_ROLLOUTS_NAMESPACES") != "" {
			return c
		}
	}
	return nil
}

func (i *install) readSelector() finding.List {
	var whole bool
	i.selector, whole = selectorOf(i.Object)
	if whole && i.selector[nameLabel] == rolloutsName && !slices.ContainsFunc(slices.Collect(maps.Keys(i.selector)), isPrecasts) {
		return nil
	}
	return finding.List{finding.New(finding.UnreproducibleSelector, finding.At(i.Object, selectorPath...),
		"is %s, but a pin holds only matchLabels, with %s=%s and no key of precast's", node.JSON(node.Get(i.Node, selectorPath...)), nameLabel, rolloutsName,
	).WithFix("correct additionalMetadata.labels in the RolloutManager, let the operator recreate the Deployment, and export again")}
}

func (i install) container() corev1.Container {
	all := i.pod.Spec.Containers
	if len(all) == 0 {
		return corev1.Container{}
	}
	return all[max(0, slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == rolloutsName }))]
}

func (i install) configNode() *node.Node {
	if i.config == nil {
		return nil
	}
	return i.config.Node
}

func (r *liveRollouts) pins() (pins []schemas.RolloutsPin) {
	for _, i := range r.installs {
		if !maps.Equal(i.selector, defaultSelector) {
			pins = append(pins, schemas.RolloutsPin{Namespace: i.Namespace, Selector: i.selector})
		}
	}
	return pins
}

func plugins(configMap *node.Node, key string) (list []schemas.RolloutsPlugin) {
	_ = yaml.Unmarshal([]byte(node.Text(configMap, "data", key)), &list) // A list that cannot be read shows as a change.
	return list
}

func isOpenShiftPlugin(p schemas.RolloutsPlugin) bool { return p.Name == "argoproj-labs/openshift" }

// openShiftLocation is "" if the ConfigMap does not list the plugin.
func openShiftLocation(configMap *node.Node) string {
	for _, p := range plugins(configMap, trafficPluginsKey) {
		if isOpenShiftPlugin(p) {
			return p.Location
		}
	}
	return ""
}
