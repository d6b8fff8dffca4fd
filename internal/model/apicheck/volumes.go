package apicheck

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

var (
	forwardPath  = satisfying(func(path string) bool { return !slices.Contains(strings.Split(path, "/"), "..") }, "path", "write it without ..")
	relativePath = satisfying(func(path string) bool { return !strings.HasPrefix(path, "/") && forwardPath.allows(path) },
		"path within a volume", "write a relative path without ..")
	// The kubelet keeps names that start with two dots for itself.
	filePath = satisfying(func(path string) bool { return !strings.HasPrefix(path, "..") && relativePath.allows(path) }, relativePath.noun, relativePath.fix)

	fileMode = valued(func(c *checker, path node.Path, mode int32) {
		if mode < 0 || mode > 0o777 {
			c.refuse(path, fmt.Sprintf("%d is not a file mode", mode), "write it in octal with a leading zero, such as 0644, or in decimal, such as 420")
		}
	})
	hostPathTypes = []string{"BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"}
)

// volumeRules are for the volumes that the kubelet fills itself, and for their use in containers.
var volumeRules = []typeRules{
	rulesFor(fields{"name": mustBe(dnsLabel)}, (*checker).volume),
	rulesFor(fields{"path": mustBe(forwardPath)}, func(c *checker, path node.Path, source *corev1.HostPathVolumeSource) {
		enum(c, path.Child("type"), orZero(source.Type), hostPathTypes...)
	}),
	rulesFor(fields{"mode": tooNew}, func(c *checker, path node.Path, source *corev1.EmptyDirVolumeSource) {
		if source.SizeLimit != nil && source.SizeLimit.Sign() < 0 {
			c.refuse(path.Child("sizeLimit"), source.SizeLimit.String()+" is negative", "write 0 or more")
		}
	}),
	rulesFor[corev1.GitRepoVolumeSource](fields{"repository": required, "directory": is(relativePath)}),
	rulesFor[corev1.SecretVolumeSource](fields{"secretName": required, "defaultMode": fileMode, "defaultUser": tooNew}),
	rulesFor[corev1.ConfigMapVolumeSource](fields{"name": required, "defaultMode": fileMode, "defaultUser": tooNew}),
	rulesFor[corev1.DownwardAPIVolumeSource](fields{"defaultMode": fileMode, "defaultUser": tooNew}),
	rulesFor[corev1.KeyToPath](fields{"key": required, "path": mustBe(filePath), "mode": fileMode, "user": tooNew}),
	rulesFor(fields{"path": mustBe(filePath), "fieldRef": fieldPathIn(volumeFields), "mode": fileMode, "user": tooNew}, (*checker).downwardFile),

	rulesFor(fields{"defaultMode": fileMode, "defaultUser": tooNew}, (*checker).projectedPaths),
	rulesFor(fields{"clusterTrustBundle": gated("ClusterTrustBundleProjection"), "podCertificate": gated("PodCertificateProjection")},
		func(c *checker, path node.Path, source *corev1.VolumeProjection) {
			c.atMostOne(path, corev1.VolumeProjection{
				Secret: source.Secret, ConfigMap: source.ConfigMap, DownwardAPI: source.DownwardAPI, ServiceAccountToken: source.ServiceAccountToken,
			})
		}),
	rulesFor[corev1.SecretProjection](fields{"name": required}),
	rulesFor[corev1.ConfigMapProjection](fields{"name": required}),
	rulesFor[corev1.ServiceAccountTokenProjection](fields{"path": mustBe(filePath), "expirationSeconds": between(600, 1<<32), "user": tooNew}),
	rulesFor[corev1.ClusterTrustBundleProjection](fields{"user": tooNew}),
	rulesFor[corev1.PodCertificateProjection](fields{"user userAnnotations": tooNew}),

	rulesFor(fields{
		"name mountPath":      required,
		"subPath subPathExpr": is(relativePath),
		"mountPropagation":    oneOf("Bidirectional", "HostToContainer", "None"),
		"recursiveReadOnly":   oneOf("Disabled", "Enabled", "IfPossible"),
		"bindMountOptions":    tooNew,
	}, (*checker).mount),
	rulesFor[corev1.VolumeDevice](fields{"name": required, "devicePath": mustBe(forwardPath)}),
}

func (c *checker) volume(path node.Path, volume *corev1.Volume) {
	c.atMostOne(path, volume.VolumeSource) // None means an emptyDir.
	if volume.Image != nil {
		c.dropped(path, "ImageVolume") // The whole volume goes, and its mounts with it.
	}
	if iscsi := volume.ISCSI; iscsi != nil && iscsi.InitiatorName != nil && len(volume.Name)+len(iscsi.TargetPortal) > 63 {
		c.refuse(path.Child("name"), "is too long for an iSCSI volume with an initiatorName", "keep the name and the targetPortal to 63 characters together")
	}
}

func (c *checker) downwardFile(path node.Path, file *corev1.DownwardAPIVolumeFile) {
	c.either(path, "fieldRef", file.FieldRef != nil, "resourceFieldRef", file.ResourceFieldRef != nil)
	if file.ResourceFieldRef != nil {
		c.require(path.Child("resourceFieldRef", "containerName"), file.ResourceFieldRef.ContainerName != "")
	}
}

func (c *checker) projectedPaths(path node.Path, volume *corev1.ProjectedVolumeSource) {
	seen := names{}
	for i, source := range volume.Sources {
		claim := func(kind string, item int, file string) {
			c.unique(path.Child("sources", strconv.Itoa(i), kind, "items", strconv.Itoa(item), "path"), file, seen)
		}
		for j, item := range orZero(source.Secret).Items {
			claim("secret", j, item.Path)
		}
		for j, item := range orZero(source.ConfigMap).Items {
			claim("configMap", j, item.Path)
		}
		for j, item := range orZero(source.DownwardAPI).Items {
			claim("downwardAPI", j, item.Path)
		}
	}
}

func (c *checker) mount(path node.Path, mount *corev1.VolumeMount) {
	c.forbid(path.Child("subPathExpr"), mount.SubPath != "" && mount.SubPathExpr != "", "together with subPath")
	if mode := orZero(mount.RecursiveReadOnly); mode == corev1.RecursiveReadOnlyEnabled || mode == corev1.RecursiveReadOnlyIfPossible {
		c.forbid(path.Child("recursiveReadOnly"), !mount.ReadOnly, "unless readOnly is true")
		c.forbid(path.Child("recursiveReadOnly"), cmp.Or(orZero(mount.MountPropagation), "None") != "None", "unless mountPropagation is None")
	}
}

func (c *checker) mounts(container placedContainer, volumes []corev1.Volume) {
	for i, mount := range container.VolumeMounts {
		path := container.path.Child("volumeMounts", strconv.Itoa(i))
		c.volumeNamed(path.Child("name"), mount.Name, volumes)
		if orZero(mount.MountPropagation) == corev1.MountPropagationBidirectional && !isTrue(orZero(container.SecurityContext).Privileged) {
			c.refuse(path.Child("mountPropagation"), "may be Bidirectional only in a privileged container", "use HostToContainer, or make the container privileged")
		}
	}
}

func (c *checker) devices(container placedContainer, volumes []corev1.Volume) {
	for i, device := range container.VolumeDevices {
		path := container.path.Child("volumeDevices", strconv.Itoa(i))
		if volume := c.volumeNamed(path.Child("name"), device.Name, volumes); volume != nil && volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			c.refuse(path.Child("name"), "names a volume that cannot be a block device", "name a persistentVolumeClaim or ephemeral volume")
		}
		if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == device.Name || m.MountPath == device.DevicePath }) {
			c.refuse(path, "has the name or the path of one of volumeMounts", "remove one of the two, or make them differ")
		}
	}
}

// volumeNamed returns the volume that a container refers to, and reports one that is missing.
func (c *checker) volumeNamed(path node.Path, name string, volumes []corev1.Volume) *corev1.Volume {
	if name == "" {
		return nil
	}
	var known []string
	for i := range volumes {
		if volumes[i].Name == name {
			return &volumes[i]
		}
		known = append(known, volumes[i].Name)
	}
	fix := "add it to spec.template.spec.volumes, or remove the mount"
	if closest := text.Closest(name, known); closest != "" {
		fix = "did you mean " + closest + "?"
	}
	c.refuse(path, fmt.Sprintf("there is no volume %.100q", name), fix)
	return nil
}
