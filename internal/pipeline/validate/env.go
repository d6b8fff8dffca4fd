package validate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

var envFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
	"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

func (c *checker) env(list node.Path, variables []corev1.EnvVar) {
	seen := names{}
	for i, variable := range variables {
		path := list.Index(i)
		c.requiredText(path.Child("name"), variable.Name, envName)
		c.unique(path.Child("name"), variable.Name, seen)
		if variable.ValueFrom == nil {
			continue
		}
		if variable.Value != "" {
			c.refuse(path, "has value and valueFrom, but may have only one",
				"keep one; a strategic merge patch removes a field by setting it to null")
		}
		c.valueFrom(path.Child("valueFrom"), variable.ValueFrom)
	}
}

func (c *checker) valueFrom(path node.Path, source *corev1.EnvVarSource) {
	c.exactlyOne(path, *source)
	if ref := source.ConfigMapKeyRef; ref != nil {
		c.keyRef(path.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.SecretKeyRef; ref != nil {
		c.keyRef(path.Child("secretKeyRef"), ref.Name, ref.Key)
	}
	if ref := source.ResourceFieldRef; ref != nil {
		c.require(path.Child("resourceFieldRef", "resource"), ref.Resource != "")
	}
	if ref := source.FieldRef; ref != nil {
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
