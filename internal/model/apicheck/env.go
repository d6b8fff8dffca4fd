package apicheck

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

var (
	metadataFields = []string{"metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels['KEY']", "metadata.annotations['KEY']"}
	volumeFields   = slices.Concat(metadataFields, []string{"metadata.labels", "metadata.annotations"})
	envFields      = slices.Concat(metadataFields, []string{
		"spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	})

	envResources = []string{"limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage"}
	byteDivisors = []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}

	// namePrefix is a subdomain that may end in a dash, which the server allows in envFrom.
	namePrefix = satisfying(func(name string) bool {
		return subdomain.allows(name) || len(name) > 1 && strings.HasSuffix(name, "-") && subdomain.allows(name[:len(name)-2]+"a")
	}, subdomain.noun, subdomain.fix)
)

var envRules = []typeRules{
	rulesFor(fields{"name": mustBe(envName)}, func(c *checker, path node.Path, variable *corev1.EnvVar) {
		if variable.ValueFrom != nil && variable.Value != "" {
			c.refuse(path.Child("valueFrom"), "only one of value and valueFrom may be set", keepOne)
		}
	}),
	rulesFor(fields{"fieldRef": fieldPathIn(envFields), "fileKeyRef": gatedAlternative("EnvFiles")}, oneAlternative[corev1.EnvVarSource]),
	rulesFor[corev1.ConfigMapKeySelector](fields{"name": mustBe(subdomain), "key": mustBe(dataKey)}),
	rulesFor[corev1.SecretKeySelector](fields{"name": mustBe(subdomain), "key": mustBe(dataKey)}),
	rulesFor[corev1.ObjectFieldSelector](fields{"apiVersion": oneOf("v1")}),
	rulesFor(nil, (*checker).resourceField),
	rulesFor(fields{"prefix": is(envName)}, oneAlternative[corev1.EnvFromSource]),
	rulesFor[corev1.ConfigMapEnvSource](fields{"name": mustBe(namePrefix)}),
	rulesFor[corev1.SecretEnvSource](fields{"name": mustBe(namePrefix)}),
}

func fieldPathIn(allowed []string) rule {
	return valued(func(c *checker, path node.Path, ref corev1.ObjectFieldSelector) {
		mapping, rest, _ := strings.Cut(ref.FieldPath, "['")
		key, subscripted := strings.CutSuffix(rest, "']")
		switch path = path.Child("fieldPath"); {
		case subscripted && mapping == "metadata.labels":
			c.requiredText(path, key, labelKey)
		case subscripted && mapping == "metadata.annotations":
			c.requiredText(path, key, annotationKey)
		case ref.FieldPath == "spec.host" && slices.Contains(allowed, "spec.nodeName"): // The server still takes this old name.
		default:
			requiredEnum(c, path, ref.FieldPath, allowed...)
		}
	})
}

func (c *checker) resourceField(path node.Path, ref *corev1.ResourceFieldSelector) {
	list, name, _ := strings.Cut(ref.Resource, ".")
	if list != "limits" && list != "requests" || !isHugePages(name) {
		requiredEnum(c, path.Child("resource"), ref.Resource, envResources...)
	}
	divisors := byteDivisors
	if name == "cpu" {
		divisors = []string{"1", "1m"}
	}
	if divisor := ref.Divisor.String(); !ref.Divisor.IsZero() && !slices.Contains(divisors, divisor) {
		c.refuse(path.Child("divisor"), divisor+" is not a unit of this resource", "use one of "+strings.Join(divisors, ", "))
	}
}
