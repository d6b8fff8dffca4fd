package apicheck

import (
	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

func (c *checker) configMap(configMap *corev1.ConfigMap) {
	for key := range configMap.BinaryData {
		_, repeated := configMap.Data[key]
		c.forbid(node.Path{"binaryData", key}, repeated, "when data has the same key")
	}
	size := entries(c, "data", configMap.Data) + entries(c, "binaryData", configMap.BinaryData)
	c.size(node.Path{"data"}, size, corev1.MaxSecretSize, "1 MiB")
}

func (c *checker) secret(secret *corev1.Secret) {
	for key := range secret.StringData {
		delete(secret.Data, key) // The server lets stringData win.
	}
	size := entries(c, "data", secret.Data) + entries(c, "stringData", secret.StringData)
	c.size(node.Path{"data"}, size, corev1.MaxSecretSize, "1 MiB")
}

// entries checks the keys of a mapping, and returns the size of its values.
func entries[T string | []byte](c *checker, field string, data map[string]T) int {
	size := 0
	for key, value := range data {
		c.key(node.Path{field}, key, dataKey)
		size += len(value)
	}
	return size
}
