package admission

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
)

const (
	reviewPort, reviewPortName = 8443, "https"
	healthPort, healthPortName = 8080, "metrics"

	tlsDir = "/etc/precast/tls"
	// defaultReplicas keeps the cluster admitting objects while one pod is replaced.
	defaultReplicas int32 = 2
)

var imagePath = node.Path{"spec", "template", "spec", "containers", "0", "image"}

func (i *install) addDeployment(image shimimage.Image, modules []mountedModule) {
	selector := &metav1.LabelSelector{MatchLabels: i.labels()}
	pod := corev1.PodSpec{
		ServiceAccountName: i.name,
		Containers:         []corev1.Container{i.container(image.Reference)},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector},
		},
	}
	i.mountVolumes(&pod, modules)
	i.addBuilder(&pod)
	o := i.add(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: i.meta(),
		Spec: appsv1.DeploymentSpec{
			Replicas: cmp.Or(i.Replicas, new(defaultReplicas)),
			Selector: selector,
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: i.labels(), Annotations: i.podAnnotations}, Spec: pod},
		},
	})
	o.History = func() []generate.Step {
		return []generate.Step{{Cause: i.cause(), Node: node.Without(o.Build(), imagePath...)}, {Cause: image.Cause, Node: o.Build()}}
	}
}

func (i *install) container(image string) corev1.Container {
	health := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString(healthPortName)}}
	ready := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString(healthPortName)}}
	return corev1.Container{
		Name:      "webhook",
		Image:     image,
		Command:   []string{shimimage.Command},
		Args:      i.arguments(),
		Ports:     []corev1.ContainerPort{{Name: reviewPortName, ContainerPort: reviewPort}, {Name: healthPortName, ContainerPort: healthPort}},
		Env:       i.warmerCredentials(),
		Resources: i.containerResources(),
		// Each Go plugin takes seconds to compile.
		StartupProbe:    &corev1.Probe{ProbeHandler: health, PeriodSeconds: 2, FailureThreshold: 90},
		ReadinessProbe:  &corev1.Probe{ProbeHandler: ready, PeriodSeconds: 5},
		LivenessProbe:   &corev1.Probe{ProbeHandler: health, TimeoutSeconds: 5},
		SecurityContext: shimimage.SecurityContext(),
	}
}

func (i *install) containerResources() corev1.ResourceRequirements {
	if i.Resources != nil {
		return corev1.ResourceRequirements{Requests: i.Resources.Requests, Limits: i.Resources.Limits}
	}
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: quantity.MustParse("50m"), corev1.ResourceMemory: quantity.MustParse("128Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: quantity.MustParse("1Gi")},
	}
}

func (i *install) arguments() []string {
	args := []string{
		"webhook", "--policy=" + path.Join(policyDir, policyKey), "--cache-dir=/tmp/precast",
		"--listen=:" + strconv.Itoa(reviewPort), "--health-listen=:" + strconv.Itoa(healthPort),
	}
	if i.VeradcoMetrics {
		args = append(args, "--veradco-metrics")
	}
	if i.CertManager != nil {
		return append(args, "--tls-cert-file="+path.Join(tlsDir, corev1.TLSCertKey), "--tls-key-file="+path.Join(tlsDir, corev1.TLSPrivateKeyKey))
	}
	return append(args, "--self-signed-secret="+i.namespace()+"/"+i.name, "--service="+i.name, "--webhook-configuration="+i.name)
}

func (i *install) mountVolumes(pod *corev1.PodSpec, modules []mountedModule) {
	mount := func(name, dir string, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		container := &pod.Containers[0]
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: source.EmptyDir == nil})
	}
	configMap := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	}
	secret := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
	}
	mount("policy", policyDir, configMap(i.name))
	mount("tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	if i.CertManager != nil {
		mount("tls", tlsDir, secret(i.name))
	}
	for n, name := range slices.Compact(slices.Sorted(slices.Values(i.Secrets))) {
		mount("secret-"+strconv.Itoa(n), path.Join(secretsDir, name), secret(name))
	}
	mounted := map[string]bool{}
	for _, m := range modules {
		if m.configMap != "" && !mounted[m.configMap] {
			mounted[m.configMap] = true
			mount("plugin-"+strconv.Itoa(m.entry), path.Join(pluginsDir, m.configMap), m.volume())
		}
	}
}
