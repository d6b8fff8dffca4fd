package apicheck

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

var envFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels['KEY']", "metadata.annotations['KEY']",
	"spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

var envResources = []string{"limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage"}

func (c *checker) env(list node.Path, variables []corev1.EnvVar) {
	seen := names{}
	for i, variable := range variables {
		c.unique(list.Index(i).Child("name"), variable.Name, seen)
		c.envVar(list.Index(i), variable)
	}
}

func (c *checker) envVar(path node.Path, variable corev1.EnvVar) {
	c.requiredText(path.Child("name"), variable.Name, envName)
	if variable.ValueFrom == nil {
		return
	}
	if variable.Value != "" {
		c.refuse(path.Child("valueFrom"), "only one of value and valueFrom may be set", keepOne)
	}
	c.valueFrom(path.Child("valueFrom"), variable.ValueFrom)
}

func (c *checker) valueFrom(path node.Path, source *corev1.EnvVarSource) {
	c.exactlyOne(path, *source)
	if ref := source.ConfigMapKeyRef; ref != nil {
		c.keyRef(path.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.SecretKeyRef; ref != nil {
		c.keyRef(path.Child("secretKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.ResourceFieldRef; ref != nil &&
		!strings.HasPrefix(ref.Resource, "limits.hugepages-") && !strings.HasPrefix(ref.Resource, "requests.hugepages-") {
		requiredEnum(c, path.Child("resourceFieldRef", "resource"), ref.Resource, envResources...)
	}
	if ref := source.FieldRef; ref != nil {
		enum(c, path.Child("fieldRef", "apiVersion"), ref.APIVersion, "v1")
		c.fieldRef(path.Child("fieldRef", "fieldPath"), ref.FieldPath)
	}
}

func (c *checker) keyRef(path node.Path, name, key string) {
	c.requiredText(path.Child("name"), name, subdomain)
	c.requiredText(path.Child("key"), key, dataKey)
}

func (c *checker) fieldRef(path node.Path, fieldPath string) {
	mapping, rest, _ := strings.Cut(fieldPath, "['")
	key, subscripted := strings.CutSuffix(rest, "']")
	switch {
	case subscripted && mapping == "metadata.labels":
		c.requiredText(path, key, labelKey)
	case subscripted && mapping == "metadata.annotations":
		c.requiredText(path, key, annotationKey)
	case fieldPath != "spec.host": // The server still takes this old name of spec.nodeName.
		requiredEnum(c, path, fieldPath, envFields...)
	}
}

func (c *checker) envFrom(list node.Path, sources []corev1.EnvFromSource) {
	for i, source := range sources {
		path := list.Index(i)
		c.exactlyOne(path, source)
		c.text(path.Child("prefix"), source.Prefix, envName)
		if source.ConfigMapRef != nil {
			c.require(path.Child("configMapRef", "name"), source.ConfigMapRef.Name != "")
		}
		if source.SecretRef != nil {
			c.require(path.Child("secretRef", "name"), source.SecretRef.Name != "")
		}
	}
}
