package rollouts

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/pipeline/generate/rbac"
	"precast.dev/precast/schemas"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	componentLabel = "app.kubernetes.io/component"
	partOfLabel    = "app.kubernetes.io/part-of"

	healthPort      = 8080
	healthPortName  = "healthz"
	metricsPort     = 8090
	metricsPortName = "metrics"
)

// install is every value that the objects of one install depend on.
type install struct {
	namespace string
	spec      schemas.RolloutManagerSpec
	settings  schemas.RolloutsSettings
	// pinned is the selector that an Adoption asks for, or nil.
	pinned map[string]string
	// confined says that a ControllerScope names the Deployment, so that a cluster may hold several.
	confined bool
}

// part is one object of an install.
type part struct {
	build func(install) any
	// wanted is nil for a part that every install has.
	wanted func(install) bool
}

var installParts = []part{
	{build: install.serviceAccount},
	{build: install.role},
	{build: install.binding},
	{build: install.notificationSecret, wanted: func(i install) bool { return !i.spec.SkipNotificationSecretDeployment }},
	{build: install.configMap},
	{build: install.deployment},
	{build: install.metricsService},
	{build: install.serviceMonitor, wanted: func(i install) bool { return i.settings.ServiceMonitor }},
	{build: install.networkPolicy, wanted: func(i install) bool { return i.spec.NetworkPolicy.Enabled == nil || *i.spec.NetworkPolicy.Enabled }},
}

// sharedParts exist once in a cluster, however many installs it has.
var sharedParts = []part{
	aggregateRole("admin", editorRules),
	aggregateRole("edit", editorRules),
	aggregateRole("view", viewerRules),
}

func (i install) meta(name string) metav1.ObjectMeta {
	standard := map[string]string{nameLabel: rollouts.Name, componentLabel: rollouts.Name, partOfLabel: rollouts.Name}
	return metav1.ObjectMeta{
		Name:        name,
		Namespace:   i.namespace,
		Labels:      merged(standard, i.spec.AdditionalMetadata.Labels),
		Annotations: i.spec.AdditionalMetadata.Annotations,
	}
}

// roleMeta has a namespace only in namespace scope, which decides between Role and ClusterRole.
func (i install) roleMeta() metav1.ObjectMeta {
	meta := i.meta(rollouts.Name)
	if !i.spec.NamespaceScoped {
		meta.Namespace = ""
	}
	if i.confined {
		meta.Name += "-" + i.namespace
	}
	return meta
}

func (i install) serviceAccount() any {
	return &corev1.ServiceAccount{TypeMeta: coreType("ServiceAccount"), ObjectMeta: i.meta(rollouts.Name)}
}

func (i install) role() any { return rbac.Role(i.roleMeta(), controllerRules) }

func (i install) binding() any {
	return rbac.Binding(i.roleMeta(), i.roleMeta().Name, rbac.ServiceAccount(i.namespace, rollouts.Name))
}

// aggregateRole extends one of Kubernetes' user-facing roles to the Rollouts kinds.
func aggregateRole(userRole string, rules []rbacv1.PolicyRule) part {
	name := rollouts.Name + "-aggregate-to-" + userRole
	standard := map[string]string{
		nameLabel: name, componentLabel: "aggregate-cluster-role", partOfLabel: rollouts.Name,
		rbacv1.GroupName + "/aggregate-to-" + userRole: "true",
	}
	return part{build: func(i install) any {
		additional := i.spec.AdditionalMetadata
		return rbac.Role(metav1.ObjectMeta{Name: name, Labels: merged(standard, additional.Labels), Annotations: additional.Annotations}, rules)
	}}
}

// notificationSecret has no data, so that applying it keeps what users have put there.
func (i install) notificationSecret() any {
	return &corev1.Secret{TypeMeta: coreType("Secret"), ObjectMeta: i.meta(rollouts.NotificationSecretName), Type: corev1.SecretTypeOpaque}
}

func (i install) metricsService() any {
	meta := i.meta(rollouts.MetricsServiceName)
	meta.Labels[nameLabel], meta.Labels[componentLabel] = rollouts.MetricsServiceName, "server"
	return &corev1.Service{TypeMeta: coreType("Service"), ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Selector: named(rollouts.Name),
		Ports: []corev1.ServicePort{
			{Name: metricsPortName, Port: metricsPort, TargetPort: intstr.FromInt32(metricsPort), Protocol: corev1.ProtocolTCP},
		},
	}}
}

// serviceMonitor is as much of the Prometheus operator's kind as an install uses.
type serviceMonitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec serviceMonitorSpec `json:"spec"`
}

type serviceMonitorSpec struct {
	Selector          metav1.LabelSelector `json:"selector"`
	NamespaceSelector struct{}             `json:"namespaceSelector"`
	Endpoints         []scrapeEndpoint     `json:"endpoints"`
}

type scrapeEndpoint struct {
	Port string `json:"port"`
}

func (i install) serviceMonitor() any {
	return &serviceMonitor{
		TypeMeta:   metav1.TypeMeta{APIVersion: "monitoring.coreos.com/v1", Kind: "ServiceMonitor"},
		ObjectMeta: metav1.ObjectMeta{Name: rollouts.Name, Namespace: i.namespace},
		Spec: serviceMonitorSpec{
			Selector:  metav1.LabelSelector{MatchLabels: named(rollouts.MetricsServiceName)},
			Endpoints: []scrapeEndpoint{{Port: metricsPortName}},
		},
	}
}

func (i install) networkPolicy() any {
	return &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: i.meta(rollouts.NetworkPolicyName),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: named(rollouts.Name)},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{
				{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(healthPort))},
				{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(metricsPort))},
			}}},
		},
	}
}

func coreType(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func named(name string) map[string]string { return map[string]string{nameLabel: name} }

// merged returns a new map, in which later layers win.
func merged(layers ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, layer := range layers {
		maps.Copy(result, layer)
	}
	return result
}
