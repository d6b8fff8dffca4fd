package apicheck

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

var (
	seccompAnnotation = satisfying(func(profile string) bool {
		file, local := strings.CutPrefix(profile, "localhost/")
		return local && relativePath.allows(file) || slices.Contains([]string{"runtime/default", "docker/default", "unconfined"}, profile)
	}, "seccomp profile", "write runtime/default, unconfined or localhost/PATH")
	appArmorAnnotation = matching(`^(runtime/default$|unconfined$|localhost/)`, "AppArmor profile", "write runtime/default, unconfined or localhost/NAME")
	deletionCost       = satisfying(func(cost string) bool {
		_, err := strconv.ParseInt(cost, 10, 32)
		return err == nil && cost[0] != '+' && (cost[0] != '0' || cost == "0")
	}, "deletion cost", "write a whole number of 32 bits, in quotes, with no + or 0 before it")
)

// podAnnotations checks the annotations of a pod that the server gives a meaning.
func (c *checker) podAnnotations(template node.Path, pod *corev1.PodTemplateSpec) {
	for key, value := range pod.Annotations {
		path := template.Child("metadata", "annotations", key)
		switch {
		case key == corev1.MirrorPodAnnotationKey:
			c.forbid(path, pod.Spec.NodeName == "", "without a nodeName")
		case key == corev1.PodDeletionCost:
			c.requiredText(path, value, deletionCost)
		case key == corev1.TolerationsAnnotationKey && value != "":
			c.tolerationsAnnotation(path, value)
		case key == corev1.SeccompPodAnnotationKey:
			c.seccompAnnotation(path, value, orZero(pod.Spec.SecurityContext).SeccompProfile)
		case strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix):
			c.seccompAnnotation(path, value, orZero(orZero(annotatedContainer(&pod.Spec, key)).SecurityContext).SeccompProfile)
		case strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix):
			c.appArmorAnnotation(path, value, &pod.Spec, annotatedContainer(&pod.Spec, key))
		}
	}
}

// annotatedContainer returns the container that the key of an annotation ends in, or nil.
func annotatedContainer(pod *corev1.PodSpec, key string) *corev1.Container {
	_, name, _ := strings.Cut(key, "/")
	for _, container := range containersOf(nil, pod) {
		if container.Name == name {
			return container.Container
		}
	}
	return nil
}

func (c *checker) tolerationsAnnotation(path node.Path, value string) {
	var tolerations []corev1.Toleration
	if json.Unmarshal([]byte(value), &tolerations) != nil {
		c.refuse(path, "is not a JSON list of tolerations", "use the pod's tolerations field instead")
		return
	}
	for i := range tolerations {
		for _, p := range run(nil, func(inner *checker) { inner.toleration(nil, &tolerations[i]) }) {
			c.refuse(path, fmt.Sprintf("[%d].%s: %s", i, p.Path, p.Message), p.Fix)
		}
	}
}

func (c *checker) seccompAnnotation(path node.Path, value string, field *corev1.SeccompProfile) {
	c.requiredText(path, value, seccompAnnotation)
	if value == corev1.DeprecatedSeccompProfileDockerDefault {
		value = corev1.SeccompProfileRuntimeDefault
	}
	if field != nil {
		c.forbid(path, value != asAnnotation(string(field.Type), field.LocalhostProfile), "to another profile than seccompProfile names")
	}
}

func (c *checker) appArmorAnnotation(path node.Path, value string, pod *corev1.PodSpec, container *corev1.Container) {
	c.text(path, value, appArmorAnnotation)
	if container == nil {
		c.refuse(path, "names no container of the pod", "end the key in the name of a container")
		return
	}
	field := cmp.Or(orZero(container.SecurityContext).AppArmorProfile, orZero(pod.SecurityContext).AppArmorProfile)
	if field != nil && orZero(pod.OS).Name != corev1.Windows {
		c.forbid(path, value != asAnnotation(string(field.Type), field.LocalhostProfile), "to another profile than appArmorProfile names")
	}
}

// asAnnotation spells a seccomp or AppArmor profile as the older annotations do.
func asAnnotation(kind string, localhostProfile *string) string {
	switch kind {
	case "RuntimeDefault":
		return "runtime/default"
	case "Localhost":
		return "localhost/" + orZero(localhostProfile)
	}
	return "unconfined"
}
