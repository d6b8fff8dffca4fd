package admission

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
)

const (
	builtDir = "/var/lib/precast/built"
	// codeAnnotation replaces the pods when an entry's code changes, since they build it only as they start.
	codeAnnotation = "precast.dev/code-hash"
	// builderUser is set because Go's images run as root.
	builderUser int64 = 65532
)

// addBuilder gives the webhook's pod the init container that builds the entries with code, if there are any.
func (i *install) addBuilder(template *corev1.PodTemplateSpec) {
	var modules []string
	for _, entry := range i.spec.Plugins {
		if chain.IsCode(entry) {
			source, _ := wasm.Source(entry.Code) // The chain has checked it.
			modules = append(modules, wasm.BuiltName(source))
		}
	}
	if len(modules) == 0 {
		return
	}
	if _, err := reference.ParseNormalizedNamed(i.BuilderImage); err != nil {
		i.refuse(i.at("webhook", "builderImage"), "name an image that has go and precast-shim", "%q is not an image: %v", i.BuilderImage, err)
	}
	slices.Sort(modules)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, codeAnnotation, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, slices.Compact(modules)))))
	pod, webhook := &template.Spec, &template.Spec.Containers[0]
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
