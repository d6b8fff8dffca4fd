package rollouts

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/text"
)

// The checks here are the API server's, for the fields that go into the pod as they are.

func checkEnv(list field, env []corev1.EnvVar) {
	for i, entry := range env {
		at := list.index(i)
		if name := at.child("name"); name.require(entry.Name) {
			name.conform("variable name", entry.Name, validation.IsRelaxedEnvVarName)
		}
		if entry.ValueFrom == nil {
			continue
		}
		if entry.Value != "" {
			at.child("valueFrom").invalid("cannot be set beside value", "remove one of them")
		}
		checkEnvSource(at.child("valueFrom"), entry.ValueFrom)
	}
}

func checkEnvSource(at field, source *corev1.EnvVarSource) {
	sources := 0
	if ref := source.FieldRef; ref != nil {
		sources++
		checkOneOf(at.child("fieldRef", "apiVersion"), ref.APIVersion, "v1")
		checkFieldPath(at.child("fieldRef", "fieldPath"), ref.FieldPath)
	}
	if ref := source.ResourceFieldRef; ref != nil {
		sources++
		checkResourceRef(at.child("resourceFieldRef", "resource"), ref.Resource)
	}
	if ref := source.ConfigMapKeyRef; ref != nil {
		sources++
		checkKeyRef(at.child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.SecretKeyRef; ref != nil {
		sources++
		checkKeyRef(at.child("secretKeyRef"), ref.Name, ref.Key)
	}
	switch {
	case source.FileKeyRef != nil:
		at.child("fileKeyRef").invalid("needs an init container to write the file, and the pod has none", "use configMapKeyRef or secretKeyRef")
	case sources != 1:
		at.invalid(fmt.Sprintf("must have one source, but has %d", sources), "set one of fieldRef, resourceFieldRef, configMapKeyRef and secretKeyRef")
	}
}

var metadataEntryPath = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)

func checkFieldPath(at field, path string) {
	switch match := metadataEntryPath.FindStringSubmatch(path); {
	case !at.require(path):
	case match == nil:
		checkOneOf(at, path, "metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels['KEY']", "metadata.annotations['KEY']",
			"spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	case match[1] == "labels":
		at.conform("label key", match[2], validation.IsQualifiedName)
	default:
		at.conform("annotation key", match[2], isAnnotationKey)
	}
}

func checkResourceRef(at field, resource string) {
	if !at.require(resource) || strings.HasPrefix(resource, "limits.hugepages-") || strings.HasPrefix(resource, "requests.hugepages-") {
		return
	}
	checkOneOf(at, resource, "limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")
}

func checkKeyRef(at field, name, key string) {
	if at.child("name").require(name) {
		at.child("name").conform("name", name, validation.IsDNS1123Subdomain)
	}
	if at.child("key").require(key) {
		at.child("key").conform("key", key, validation.IsConfigMapKey)
	}
}

func checkToleration(at field, t corev1.Toleration) {
	checkOneOf(at.child("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	checkOneOf(at.child("effect"), t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	if t.Key != "" {
		at.child("key").conform("taint key", t.Key, validation.IsQualifiedName)
	} else if t.Operator != corev1.TolerationOpExists {
		at.child("key").invalid("is required unless the operator is Exists", "name the taint, or set operator: Exists to tolerate all")
	}
	if t.Operator != corev1.TolerationOpExists {
		at.child("value").conform("taint value", t.Value, validation.IsValidLabelValue)
	} else if t.Value != "" {
		at.child("value").invalid("must be empty when the operator is Exists", "remove it, or set operator: Equal")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		at.child("tolerationSeconds").invalid("needs the effect NoExecute", "remove it, or set effect: NoExecute")
	}
}

func checkResources(at field, resources corev1.ResourceRequirements) {
	checkResourceList(at.child("limits"), resources.Limits)
	checkResourceList(at.child("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		request, entry := resources.Requests[name], at.child("requests", string(name))
		switch limit, limited := resources.Limits[name]; {
		case needsExactLimit(string(name)) && (!limited || request.Cmp(limit) != 0):
			entry.invalid("cannot be overcommitted, so it needs an equal limit", fmt.Sprintf("set its limit to %s", &request))
		case limited && request.Cmp(limit) > 0 && limit.Sign() > 0:
			entry.invalid(fmt.Sprintf("%s is above the limit of %s", &request, &limit), "lower the request, or raise the limit")
		}
	}
	if len(resources.Claims) > 0 {
		at.child("claims").invalid("must name resource claims of the pod, which has none", "remove it")
	}
}

var standardResources = []string{"cpu", "ephemeral-storage", "memory"}

func checkResourceList(list field, quantities corev1.ResourceList) {
	for _, key := range slices.Sorted(maps.Keys(quantities)) {
		name, quantity, at := string(key), quantities[key], list.child(string(key))
		if strings.Contains(name, "/") || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) {
			at.conform("resource name", name, validation.IsQualifiedName)
		} else if !slices.Contains(standardResources, name) {
			at.invalid("is not a resource of containers", text.OneOf(name, standardResources))
		}
		if quantity.Sign() < 0 {
			at.invalid(fmt.Sprintf("%s is negative", &quantity), "write zero or more")
		}
	}
}

// needsExactLimit reports whether a resource is huge pages, or one from outside Kubernetes.
func needsExactLimit(name string) bool {
	return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) ||
		strings.Contains(name, "/") && !strings.Contains(name, corev1.ResourceDefaultNamespacePrefix)
}
