package rollouts

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

func highlyAvailable(spec schemas.RolloutManagerSpec) bool {
	return spec.HA != nil && spec.HA.Enabled != nil && *spec.HA.Enabled
}

func (i install) deployment() any {
	replicas := int32(1)
	if highlyAvailable(i.spec) {
		replicas = 2
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: i.meta(rollouts.Name),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: i.selector(),
			Strategy: i.strategy(),
			Template: corev1.PodTemplateSpec{ObjectMeta: i.podMeta(), Spec: i.pod()},
		},
	}
}

// oneAtATime frees a node before it starts a pod. The default starts the pod first, which the anti-affinity never allows on two nodes.
var oneAtATime = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}

func (i install) strategy() appsv1.DeploymentStrategy {
	strategy := appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType}
	if highlyAvailable(i.spec) {
		strategy.RollingUpdate = oneAtATime
	}
	return strategy
}

// asFirstRecorded leaves out oneAtATime, which golden folders of the first format lack.
func asFirstRecorded(rendered, expected *node.Node) *node.Node {
	path := node.Path{"spec", "strategy", "rollingUpdate"}
	isOurs := node.Text(rendered, "metadata", "name") == rollouts.Name && node.Equal(node.Get(rendered, path...), node.From(oneAtATime))
	if !isOurs || node.Get(expected, path...) != nil {
		return rendered
	}
	return node.Without(rendered, path...)
}

// selector leaves out additional labels, since a Deployment's selector can never change.
func (i install) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: merged(named(rollouts.Name), i.pinned)}
}

func (i install) podMeta() metav1.ObjectMeta {
	additional := i.spec.AdditionalMetadata
	return metav1.ObjectMeta{
		Labels:      merged(additional.Labels, i.selector().MatchLabels),
		Annotations: merged(additional.Annotations, i.configHash()),
	}
}

func (i install) pod() corev1.PodSpec {
	emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	return corev1.PodSpec{
		ServiceAccountName: rollouts.Name,
		SecurityContext:    &corev1.PodSecurityContext{RunAsNonRoot: new(true)},
		NodeSelector:       merged(map[string]string{corev1.LabelOSStable: "linux"}, i.spec.NodePlacement.NodeSelector),
		Tolerations:        i.spec.NodePlacement.Tolerations,
		Affinity:           i.affinity(),
		Containers:         []corev1.Container{i.container()},
		Volumes:            []corev1.Volume{{Name: "plugin-bin", VolumeSource: emptyDir}, {Name: "tmp", VolumeSource: emptyDir}},
	}
}

func (i install) affinity() *corev1.Affinity {
	if !highlyAvailable(i.spec) {
		return nil
	}
	return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: i.selector(), TopologyKey: corev1.LabelHostname},
		},
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{LabelSelector: i.selector(), TopologyKey: corev1.LabelTopologyZone}},
		},
	}}
}

func (i install) container() corev1.Container {
	return corev1.Container{
		Name:            rollouts.Name,
		Image:           i.image(),
		ImagePullPolicy: cmp.Or(i.spec.ImagePullPolicy, i.settings.ImagePullPolicy, corev1.PullIfNotPresent),
		Args:            i.arguments(),
		Env:             environment(i.settings.Env, i.spec.Env),
		Resources:       i.resources(),
		Ports: []corev1.ContainerPort{
			{Name: healthPortName, ContainerPort: healthPort, Protocol: corev1.ProtocolTCP},
			{Name: metricsPortName, ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP},
		},
		LivenessProbe: &corev1.Probe{
			ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString(healthPortName)}},
			InitialDelaySeconds: 30, PeriodSeconds: 20, TimeoutSeconds: 10, FailureThreshold: 3, SuccessThreshold: 1,
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			ReadOnlyRootFilesystem:   new(true),
			RunAsNonRoot:             new(true),
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "plugin-bin", MountPath: "/home/argo-rollouts/plugin-bin"},
			{Name: "tmp", MountPath: "/tmp"},
		},
	}
}

func (i install) resources() corev1.ResourceRequirements {
	if i.spec.ControllerResources != nil {
		return *i.spec.ControllerResources
	}
	return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("1Gi")}}
}
