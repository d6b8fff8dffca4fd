package rollouts

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

var unpinnedSelector = map[string]string{nameLabel: rollouts.Name}

// liveInstall is a live Argo Rollouts Deployment. Its config and manager are nil where the export lacks them.
type liveInstall struct {
	*object.Object
	pod             corev1.PodTemplateSpec
	selector        map[string]string
	config, manager *object.Object
}

type liveCluster struct {
	installs []liveInstall
	managers []*object.Object
	// operator is its container, or nil.
	operator       *node.Node
	serviceMonitor bool
}

func readExport(objects []*object.Object, findings *finding.List) generate.Live {
	r := &liveCluster{}
	byID, managerIn := map[object.ID]*object.Object{}, map[string]*object.Object{}
	for _, o := range objects {
		switch byID[o.ID] = o; {
		case isManager(o):
			managerIn[o.Namespace] = adopt.AsInput(o)
			r.managers = append(r.managers, adopt.AsInput(o))
		case isServiceMonitor(o):
			r.serviceMonitor = true
		case adopt.IsDeployment(o) && r.operator == nil:
			r.operator = rollouts.OperatorContainer(o.Node)
		}
	}
	for _, o := range objects {
		if !adopt.IsDeployment(o) || o.Name != rollouts.Name || managerIn[o.Namespace] == nil && !isManagedInstall(o) {
			continue
		}
		i := liveInstall{
			Object: o,
			config: byID[object.ID{Kind: "ConfigMap", Namespace: o.Namespace, Name: rollouts.ConfigMapName}], manager: managerIn[o.Namespace],
		}
		decode.Into(node.Get(o.Node, "spec", "template"), &i.pod) // What does not fit shows as a change.
		findings.Add(i.readSelector()...)
		r.installs = append(r.installs, i)
	}
	return r
}

func (r *liveCluster) Exists() bool { return len(r.installs) > 0 || r.operator != nil }

// isManagedInstall tells the operator's and precast's installs from those of Argo's own chart and manifests.
func isManagedInstall(o *object.Object) bool {
	return o.HasSource() || owningManager(o) != "" || o.Label(componentLabel) == rollouts.Name
}

func (i *liveInstall) readSelector() finding.List {
	var whole bool
	i.selector, whole = adopt.SelectorOf(i.Object)
	if whole && i.selector[nameLabel] == rollouts.Name && !slices.ContainsFunc(slices.Collect(maps.Keys(i.selector)), isPrecastKey) {
		return nil
	}
	return finding.List{finding.New(finding.UnreproducibleSelector, finding.At(i.Object, adopt.SelectorPath...),
		"is %s, but a pin holds only matchLabels, with %s=%s and no key of precast's", node.JSON(node.Get(i.Node, adopt.SelectorPath...)), nameLabel, rollouts.Name,
	).WithFix("correct additionalMetadata.labels in the RolloutManager, let the operator recreate the Deployment, and export again")}
}

func (i liveInstall) container() corev1.Container {
	all := i.pod.Spec.Containers
	if len(all) == 0 {
		return corev1.Container{}
	}
	return all[max(0, slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == rollouts.Name }))]
}

func (r *liveCluster) pins() (pins []schemas.RolloutsPin) {
	for _, i := range r.installs {
		if !maps.Equal(i.selector, unpinnedSelector) {
			pins = append(pins, schemas.RolloutsPin{Namespace: i.Namespace, Selector: i.selector})
		}
	}
	return pins
}

func (i liveInstall) plugins(key string) []schemas.RolloutsPlugin {
	if i.config == nil {
		return nil
	}
	return readPlugins(i.config.Node, key)
}

// readPlugins returns one list of the controller's ConfigMap, as far as it can be read.
func readPlugins(configMap *node.Node, key string) (list []schemas.RolloutsPlugin) {
	_ = yaml.Unmarshal([]byte(node.Text(configMap, "data", key)), &list) // In an import, the rest shows as a change.
	return list
}

func isOpenShiftPlugin(p schemas.RolloutsPlugin) bool { return p.Name == openShiftPlugin }

func isManager(o *object.Object) bool { return o.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) }

func isServiceMonitor(o *object.Object) bool {
	return o.Is("monitoring.coreos.com", "ServiceMonitor") && o.Name == rollouts.Name
}

// owningManager returns the name of the RolloutManager that owns an object, or "".
func owningManager(o *object.Object) string {
	for _, owner := range node.Items(node.Get(o.Node, adopt.OwnersPath...)) {
		if node.Text(owner, "kind") == schemas.KindRolloutManager {
			return node.Text(owner, "name")
		}
	}
	return ""
}

// standIn returns the manager that comes closest to the install under those settings.
func (i liveInstall) standIn(settings schemas.RolloutsSettings) *object.Object {
	container := i.container()
	spec := schemas.RolloutManagerSpec{
		ImagePullPolicy:     container.ImagePullPolicy,
		Env:                 container.Env,
		ControllerResources: &container.Resources,
		NodePlacement:       schemas.NodePlacement{NodeSelector: i.pod.Spec.NodeSelector, Tolerations: i.pod.Spec.Tolerations},
		AdditionalMetadata:  schemas.AdditionalMetadata{Labels: additionalMetadata(i.pod.Labels), Annotations: additionalMetadata(i.pod.Annotations)},
		Plugins: schemas.RolloutsPlugins{
			TrafficManagement: slices.DeleteFunc(i.plugins(trafficPluginsKey), isOpenShiftPlugin),
			Metric:            i.plugins(metricPluginsKey),
		},
	}
	if container.Image != settings.Image {
		spec.Image, spec.Version = workload.SplitImage(container.Image)
	}
	args := container.Args
	if spec.NamespaceScoped = len(args) > 0 && args[0] == "--namespaced"; spec.NamespaceScoped {
		args = args[1:]
	}
	if i.pod.Spec.Affinity != nil && len(args) > 1 && args[0] == "--leader-elect" && args[1] == "true" {
		spec.HA, args = &schemas.HighAvailability{Enabled: new(true)}, args[2:]
	}
	spec.ExtraCommandArgs = args
	return object.New(object.TreeOf(schemas.RolloutManager{
		TypeMeta:   metav1.TypeMeta{APIVersion: schemas.RolloutsGroup + "/v1alpha1", Kind: schemas.KindRolloutManager},
		ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: adopt.Placeholder},
		Spec:       spec,
	}))
}

// additionalMetadata returns the pod's labels or annotations that can only have come from additionalMetadata.
func additionalMetadata(metadata map[string]string) map[string]string {
	own := maps.Clone(metadata)
	maps.DeleteFunc(own, func(key, _ string) bool { return key == nameLabel || key == adopt.RestartedAt || isPrecastKey(key) })
	return own
}

func isPrecastKey(key string) bool { return strings.HasPrefix(key, schemas.Group+"/") }
