package importer

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// placeholder fills what a stand-in must have and nothing that is rendered depends on.
const placeholder = "stand-in"

// standIns returns a cluster for each that has agents and is not in the export.
func (s *liveSveltos) standIns() []*object.Object {
	known := map[object.ID]bool{}
	for _, c := range s.clusters {
		known[c.ID] = true
	}
	var standIns []*object.Object
	for _, a := range s.agents {
		if id := a.identity.Cluster; !known[id] {
			known[id] = true
			standIns = append(standIns, standInCluster(id, a.Label(sveltos.LabelProvider)))
		}
	}
	return standIns
}

func standInCluster(id object.ID, provider string) *object.Object {
	kind := metav1.TypeMeta{APIVersion: id.Group + "/v1beta1", Kind: id.Kind}
	meta := metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}
	if id.Kind == schemas.KindCluster {
		return object.New(object.TreeOf(schemas.Cluster{TypeMeta: kind, ObjectMeta: meta}))
	}
	spec := schemas.SveltosClusterSpec{WorkloadIdentity: standInIdentity(provider)}
	return object.New(object.TreeOf(schemas.SveltosCluster{TypeMeta: kind, ObjectMeta: meta, Spec: spec}))
}

func standInIdentity(provider string) *schemas.WorkloadIdentity {
	identity := &schemas.WorkloadIdentity{Endpoint: placeholder}
	switch provider {
	case "aws":
		identity.Provider, identity.AWS = schemas.ProviderAWS, &schemas.AWSIdentity{ClusterName: placeholder}
	case "azure":
		identity.Provider, identity.Azure = schemas.ProviderAzure, &schemas.AzureIdentityConfig{TenantID: placeholder, ClientID: placeholder}
	case "gcp":
		identity.Provider, identity.GCP = schemas.ProviderGCP, &schemas.GCPIdentity{ProjectID: placeholder, ClusterName: placeholder, Location: placeholder}
	case "oidc":
		identity.Provider, identity.OIDC = schemas.ProviderOIDC, &schemas.OIDCIdentity{TokenURL: placeholder, SecretRef: schemas.SecretReference{Name: placeholder}}
	default:
		return nil
	}
	return identity
}

func newManager(namespace string, spec schemas.RolloutManagerSpec) *object.Object {
	return object.New(object.TreeOf(schemas.RolloutManager{
		TypeMeta:   metav1.TypeMeta{APIVersion: schemas.RolloutsGroup + "/v1alpha1", Kind: schemas.KindRolloutManager},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: placeholder},
		Spec:       spec,
	}))
}

// standIn returns the manager that comes closest to the install under those settings.
func (i install) standIn(settings schemas.RolloutsSettings) *object.Object {
	container := i.container()
	spec := schemas.RolloutManagerSpec{
		ImagePullPolicy:     container.ImagePullPolicy,
		Env:                 container.Env,
		ControllerResources: &container.Resources,
		NodePlacement:       schemas.NodePlacement{NodeSelector: i.pod.Spec.NodeSelector, Tolerations: i.pod.Spec.Tolerations},
		AdditionalMetadata:  schemas.AdditionalMetadata{Labels: usersOwn(i.pod.Labels), Annotations: usersOwn(i.pod.Annotations)},
		Plugins: schemas.RolloutsPlugins{
			TrafficManagement: slices.DeleteFunc(plugins(i.configNode(), trafficPluginsKey), isOpenShiftPlugin),
			Metric:            plugins(i.configNode(), metricPluginsKey),
		},
	}
	if container.Image != settings.Image {
		spec.Image, spec.Version = splitImage(container.Image)
	}
	args := container.Args
	if spec.NamespaceScoped = len(args) > 0 && args[0] == "--namespaced"; spec.NamespaceScoped {
		args = args[1:]
	}
	if i.pod.Spec.Affinity != nil && len(args) > 1 && args[0] == "--leader-elect" && args[1] == "true" {
		spec.HA, args = &schemas.HighAvailability{Enabled: new(true)}, args[2:]
	}
	spec.ExtraCommandArgs = args
	return newManager(i.Namespace, spec)
}

// usersOwn returns the pod's labels or annotations that can only have come from additionalMetadata.
func usersOwn(metadata map[string]string) map[string]string {
	own := maps.Clone(metadata)
	maps.DeleteFunc(own, func(key, _ string) bool { return key == nameLabel || key == restartedAt || isPrecasts(key) })
	return own
}

func isPrecasts(key string) bool { return strings.HasPrefix(key, schemas.Group+"/") }
