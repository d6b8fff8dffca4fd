package scope

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
	"precast.dev/precast/internal/pipeline/undo"
)

const (
	projectedVolume = "precast-projected"
	privateVolume   = "precast-private"
	sharedVolume    = "precast-serviceaccount"

	// nonRootUser is the sidecar's UID in a pod that sets runAsUser: 0.
	nonRootUser = 65532
)

var podPath = node.Path{"spec", "template", "spec"}

// These mounts and variables point each of the controller's containers at the proxy.
var (
	controllerMounts = []corev1.VolumeMount{
		{Name: sharedVolume, MountPath: scope.ServiceAccountDir, ReadOnly: true},
		{Name: projectedVolume, MountPath: scope.ProjectedDir, ReadOnly: true},
	}
	controllerEnv = []corev1.EnvVar{
		{Name: scope.HostEnv, Value: scope.Host},
		{Name: scope.PortEnv, Value: strconv.Itoa(scope.Port)},
	}
)

var volumes = []corev1.Volume{
	// The same as the volume that the ServiceAccount admission plugin adds, under a name that is known beforehand.
	{Name: projectedVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: scope.TokenFile, ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
			Items:                []corev1.KeyToPath{{Key: scope.CAFile, Path: scope.CAFile}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: scope.NamespaceFile, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}},
	}}}},
	inMemory(privateVolume),
	inMemory(sharedVolume),
}

func inMemory(name string) corev1.Volume {
	dir := &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: new(quantity.MustParse("1Mi"))}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: dir}}
}

func (c controller) pod() *node.Node { return node.Get(c.deployment.tree(), podPath...) }

// addSidecar puts the proxy in the pod, and points the controller at it.
func (c controller) addSidecar(image shimimage.Image) {
	proxy := item(podPath.Child("initContainers"), scope.ContainerName, c.sidecar(image.Reference))
	proxy.First = true
	c.change(c.deployment, c.cause(c.FieldOf(c.Deployment.Namespace)), proxy, annotation(c.Listed))
	if len(c.Namespaces) > len(c.Listed) {
		args := undo.Change{Path: proxy.Path.Child("args"), Value: node.From(scope.Args(c.Namespaces, c.Proxy))}
		c.change(c.deployment, c.cause("namespaceSelector"), args, annotation(c.Namespaces))
	}
	// Set the image again as a step of its own, so that explain shows where it is configured.
	c.change(c.deployment, image.Cause, undo.Change{Path: proxy.Path.Child("image"), Value: node.String(image.Reference)})
	if resources := c.Proxy.Resources; resources != nil {
		c.change(c.deployment, c.cause("proxy", "resources"), undo.Change{Path: proxy.Path.Child("resources"), Value: node.From(resources)})
	}
	c.change(c.deployment, c.cause("deployment"), c.redirection()...)
}

func annotation(namespaces []string) undo.Change {
	return undo.Change{Path: node.Path{"metadata", "annotations", scope.Annotation}, Value: node.String(scope.Format(namespaces))}
}

func (c controller) redirection() []undo.Change {
	var changes []undo.Change
	for _, volume := range volumes {
		changes = append(changes, item(podPath.Child("volumes"), volume.Name, volume))
	}
	for _, container := range node.Items(node.Get(c.pod(), "containers")) {
		at := podPath.Child("containers", undo.Named(node.Text(container, "name")))
		for _, variable := range controllerEnv {
			changes = append(changes, item(at.Child("env"), variable.Name, variable))
		}
		for _, mount := range controllerMounts {
			changes = append(changes, item(at.Child("volumeMounts"), mount.Name, mount))
		}
	}
	return changes
}

func item(list node.Path, name string, typed any) undo.Change {
	return undo.Change{Path: list.Child(undo.Named(name)), Value: node.From(typed)}
}

func (c controller) sidecar(image string) corev1.Container {
	return corev1.Container{
		Name:          scope.ContainerName,
		Image:         image,
		Command:       []string{shimimage.Command},
		Args:          scope.Args(c.Listed, c.Proxy),
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: quantity.MustParse("10m"), corev1.ResourceMemory: quantity.MustParse("32Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: quantity.MustParse("256Mi")},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: projectedVolume, MountPath: scope.ServiceAccountDir, ReadOnly: true},
			{Name: privateVolume, MountPath: scope.PrivateDir},
			{Name: sharedVolume, MountPath: scope.SharedDir},
		},
		StartupProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: scope.ReadyPath, Port: intstr.FromInt32(scope.HealthPort)}},
			PeriodSeconds: 1, FailureThreshold: 60,
		},
		SecurityContext: c.restricted(),
	}
}

// restricted returns a security context for the restricted Pod Security Standard. It sets runAsUser only if it must, as OpenShift assigns its own.
func (c controller) restricted() *corev1.SecurityContext {
	context := shimimage.SecurityContext()
	if node.Equal(node.Get(c.pod(), "securityContext", "runAsUser"), node.Int(0)) {
		context.RunAsUser = new(int64(nonRootUser))
	}
	return context
}
