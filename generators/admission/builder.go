package admission

import (
	"path"
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
)

const (
	builtDir = "/var/lib/precast/built"
	// builderUser is set because Go's images run as root.
	builderUser int64 = 65532
)

// addBuilder gives the webhook's pod the init container that builds the entries with code, if there are any.
// Changed code gets built because the policy's hash replaces the pods.
func (i *install) addBuilder(pod *corev1.PodSpec) {
	if !slices.ContainsFunc(i.spec.Plugins, chain.IsCode) {
		return
	}
	if _, err := reference.ParseNormalizedNamed(i.BuilderImage); err != nil {
		i.refuse(i.at("webhook", "builderImage"), "name an image that has go and precast-shim", "%q is not an image: %v", i.BuilderImage, err)
	}
	webhook := &pod.Containers[0]
	for _, name := range []string{"built", "build-tmp"} {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	pod.InitContainers = append(pod.InitContainers, builder(i.BuilderImage))
	webhook.Args = append(webhook.Args, "--built-plugins="+builtDir)
	webhook.VolumeMounts = append(webhook.VolumeMounts, corev1.VolumeMount{Name: "built", MountPath: builtDir, ReadOnly: true})
}

func builder(image string) corev1.Container {
	security := shimimage.SecurityContext()
	security.RunAsUser = new(builderUser)
	return corev1.Container{
		Name:    "build-plugins",
		Image:   image,
		Command: []string{"precast-shim"},
		Args:    []string{"plugin", "build", "--policy=" + path.Join(policyDir, policyKey), "--for-webhook", "--output=" + builtDir},
		// Go's caches go below these, and nothing else is writable.
		Env: []corev1.EnvVar{{Name: "HOME", Value: "/tmp"}, {Name: "GOPATH", Value: "/tmp/go"}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: quantity.MustParse("50m"), corev1.ResourceMemory: quantity.MustParse("128Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: quantity.MustParse("2Gi")},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "policy", MountPath: policyDir, ReadOnly: true}, {Name: "built", MountPath: builtDir}, {Name: "build-tmp", MountPath: "/tmp"},
		},
		SecurityContext:          security,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
