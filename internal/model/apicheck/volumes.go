package apicheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

// volumes checks the volumes and returns their names.
func (c *checker) volumes(list node.Path, volumes []corev1.Volume) names {
	seen := names{}
	for i := range volumes {
		path := list.Index(i)
		c.requiredText(path.Child("name"), volumes[i].Name, dnsLabel)
		c.unique(path.Child("name"), volumes[i].Name, seen)
		c.volumeSource(path, &volumes[i].VolumeSource)
	}
	return seen
}

func (c *checker) volumeSource(path node.Path, source *corev1.VolumeSource) {
	c.atMostOne(path, *source) // None means an emptyDir.
	switch {
	case source.ConfigMap != nil:
		c.require(path.Child("configMap", "name"), source.ConfigMap.Name != "")
		c.files(path.Child("configMap"), source.ConfigMap.DefaultMode, source.ConfigMap.Items)
	case source.Secret != nil:
		c.require(path.Child("secret", "secretName"), source.Secret.SecretName != "")
		c.files(path.Child("secret"), source.Secret.DefaultMode, source.Secret.Items)
	case source.Projected != nil:
		c.projected(path.Child("projected"), source.Projected)
	case source.HostPath != nil:
		c.require(path.Child("hostPath", "path"), source.HostPath.Path != "")
	case source.PersistentVolumeClaim != nil:
		c.require(path.Child("persistentVolumeClaim", "claimName"), source.PersistentVolumeClaim.ClaimName != "")
	case source.EmptyDir != nil && source.EmptyDir.SizeLimit != nil && source.EmptyDir.SizeLimit.Sign() < 0:
		c.refuse(path.Child("emptyDir", "sizeLimit"), source.EmptyDir.SizeLimit.String()+" is negative", "write 0 or more")
	}
}

func (c *checker) files(path node.Path, defaultMode *int32, items []corev1.KeyToPath) {
	c.fileMode(path.Child("defaultMode"), defaultMode)
	for i, item := range items {
		at := path.Child("items").Index(i)
		c.require(at.Child("key"), item.Key != "")
		c.requiredText(at.Child("path"), item.Path, relativePath)
		c.fileMode(at.Child("mode"), item.Mode)
	}
}

func (c *checker) fileMode(path node.Path, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		c.refuse(path, fmt.Sprintf("%d is not a file mode", *mode), "write it in octal with a leading zero, such as 0644, or in decimal, such as 420")
	}
}

func (c *checker) projected(path node.Path, volume *corev1.ProjectedVolumeSource) {
	const leastTokenSeconds, mostTokenSeconds = 600, 1 << 32
	c.fileMode(path.Child("defaultMode"), volume.DefaultMode)
	for i, source := range volume.Sources {
		at := path.Child("sources").Index(i)
		c.atMostOne(at, source)
		if token := source.ServiceAccountToken; token != nil {
			c.require(at.Child("serviceAccountToken", "path"), token.Path != "")
			within(c, at.Child("serviceAccountToken", "expirationSeconds"), token.ExpirationSeconds, leastTokenSeconds, mostTokenSeconds)
		}
	}
}

var relativePath = syntax{func(path string) []string {
	if strings.HasPrefix(path, "/") || slices.Contains(strings.Split(path, "/"), "..") {
		return []string{"leaves its volume"}
	}
	return nil
}, "path within a volume", "write a relative path without .."}

func (c *checker) mounts(list node.Path, mounts []corev1.VolumeMount, volumes names) {
	seen := names{}
	for i, mount := range mounts {
		path := list.Index(i)
		c.require(path.Child("name"), mount.Name != "")
		if mount.Name != "" && !volumes[mount.Name] {
			c.refuse(path.Child("name"), fmt.Sprintf("there is no volume %.100q", mount.Name), volumeFix(mount.Name, volumes))
		}
		c.require(path.Child("mountPath"), mount.MountPath != "")
		c.unique(path.Child("mountPath"), mount.MountPath, seen)
		c.text(path.Child("subPath"), mount.SubPath, relativePath)
		c.forbid(path.Child("subPathExpr"), mount.SubPath != "" && mount.SubPathExpr != "", "together with subPath")
	}
}

func volumeFix(name string, volumes names) string {
	if closest := text.Closest(name, slices.Collect(maps.Keys(volumes))); closest != "" {
		return "did you mean " + closest + "?"
	}
	return "add it to spec.template.spec.volumes, or remove the mount"
}
