package apicheck

import (
	"math"
	"net"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
)

var (
	absolutePath = matching(`^/`, "absolute path", "start it with /")
	iscsiName    = matching(`^(iqn\.\d{4}-\d\d\.[-.[:alnum:]]+:[^\s$&*,;|]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$`,
		"iSCSI name", "write it like iqn.2001-04.com.example:disk, or in the eui or naa form")
	csiDriver = satisfying(func(name string) bool { return len(name) <= 63 && subdomain.allows(strings.ToLower(name)) },
		"driver name", "use at most 63 letters, digits, dashes and dots, with a letter or digit at each end")
	hostPortList = satisfying(func(list string) bool {
		return !slices.ContainsFunc(strings.Split(list, ","), func(address string) bool { _, _, err := net.SplitHostPort(address); return err != nil })
	}, "list of addresses", "write HOST:PORT, with commas between several")
	flexOption = satisfying(func(key string) bool {
		domain, _, _ := strings.Cut("."+strings.ToLower(key), "/")
		return !strings.HasSuffix(domain, ".kubernetes.io") && !strings.HasSuffix(domain, ".k8s.io")
	}, "option", "use a key outside kubernetes.io and k8s.io")
	managedDisk = matching(`^/subscriptions/`, "ID of a managed disk", "start it with /subscriptions/, or use another kind")
	blobDisk    = matching(`^https://`, "URL of a blob", "start it with https://, or write kind: Managed")

	unitNumber = between(0, math.MaxUint8)
)

// storageRules are for the volumes that a storage system provides.
var storageRules = []typeRules{
	rulesFor[corev1.AWSElasticBlockStoreVolumeSource](fields{"volumeID": required, "partition": unitNumber}),
	rulesFor(fields{"diskName diskURI": required, "cachingMode": oneOf("None", "ReadOnly", "ReadWrite"), "kind": oneOf("Dedicated", "Managed", "Shared")},
		(*checker).azureDisk),
	rulesFor[corev1.AzureFileVolumeSource](fields{"secretName shareName": required}),
	rulesFor[corev1.CephFSVolumeSource](fields{"monitors": required}),
	rulesFor[corev1.CinderVolumeSource](fields{"volumeID": required, "secretRef": namedReference}),
	rulesFor(fields{"driver": mustBe(csiDriver), "nodePublishSecretRef": namedReference}, func(c *checker, path node.Path, csi *corev1.CSIVolumeSource) {
		c.text(path.Child("nodePublishSecretRef", "name"), orZero(csi.NodePublishSecretRef).Name, subdomain)
	}),
	rulesFor(nil, (*checker).fibreChannel),
	rulesFor(fields{"driver": required}, func(c *checker, path node.Path, flex *corev1.FlexVolumeSource) {
		for key := range flex.Options {
			c.text(path.Child("options", key), key, flexOption)
		}
	}),
	rulesFor(fields{"datasetName": is(matching(`^[^/]*$`, "name", "write it without /"))}, func(c *checker, path node.Path, flocker *corev1.FlockerVolumeSource) {
		c.either(path, "datasetName", flocker.DatasetName != "", "datasetUUID", flocker.DatasetUUID != "")
	}),
	rulesFor[corev1.GCEPersistentDiskVolumeSource](fields{"pdName": required, "partition": unitNumber}),
	rulesFor[corev1.GlusterfsVolumeSource](fields{"endpoints path": required}),
	rulesFor(fields{"targetPortal": required, "iqn": mustBe(iscsiName), "initiatorName": is(iscsiName), "lun": unitNumber},
		func(c *checker, path node.Path, iscsi *corev1.ISCSIVolumeSource) {
			c.require(path.Child("secretRef"), iscsi.SecretRef != nil || !iscsi.DiscoveryCHAPAuth && !iscsi.SessionCHAPAuth)
		}),
	rulesFor[corev1.NFSVolumeSource](fields{"server": required, "path": mustBe(absolutePath)}),
	rulesFor[corev1.PhotonPersistentDiskVolumeSource](fields{"pdID": required}),
	rulesFor[corev1.PortworxVolumeSource](fields{"volumeID": required}),
	rulesFor[corev1.QuobyteVolumeSource](fields{"registry": mustBe(hostPortList), "volume": required, "tenant": is(noLongerThan(64))}),
	rulesFor[corev1.RBDVolumeSource](fields{"monitors image": required}),
	rulesFor[corev1.ScaleIOVolumeSource](fields{"gateway system volumeName": required}),
	rulesFor[corev1.StorageOSVolumeSource](fields{"volumeName": mustBe(dnsLabel), "volumeNamespace": is(dnsLabel), "secretRef": namedReference}),
	rulesFor[corev1.VsphereVirtualDiskVolumeSource](fields{"volumePath": required}),

	rulesFor[corev1.PersistentVolumeClaimVolumeSource](fields{"claimName": required}),
	rulesFor[corev1.EphemeralVolumeSource](fields{"volumeClaimTemplate": required}),
	rulesFor[corev1.PersistentVolumeClaimTemplate](fields{"metadata": valued((*checker).claimMetadata)}),
	rulesFor(fields{
		"accessModes": all(required, each(oneOf("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"))),
		"selector":    validSelector,
		"volumeMode":  oneOf("Block", "Filesystem"),
		"storageClassName volumeAttributesClassName": isOrEmpty(subdomain),
	}, (*checker).claimSpec, (*checker).dataSources),
	rulesFor[corev1.TypedLocalObjectReference](fields{"kind name": required, "apiGroup": isOrEmpty(subdomain)}),
	rulesFor[corev1.TypedObjectReference](fields{"kind name": required, "apiGroup": isOrEmpty(subdomain), "namespace": isOrEmpty(dnsLabel)}),
}

func (c *checker) azureDisk(path node.Path, disk *corev1.AzureDiskVolumeSource) {
	form := blobDisk
	if orZero(disk.Kind) == corev1.AzureManagedDisk {
		form = managedDisk
	}
	c.text(path.Child("diskURI"), disk.DataDiskURI, form)
}

func (c *checker) fibreChannel(path node.Path, fc *corev1.FCVolumeSource) {
	c.either(path, "targetWWNs", len(fc.TargetWWNs) > 0, "wwids", len(fc.WWIDs) > 0)
	if len(fc.TargetWWNs) > 0 {
		c.require(path.Child("lun"), fc.Lun != nil)
		within(c, path.Child("lun"), fc.Lun, 0, math.MaxUint8)
	}
}

func (c *checker) claimMetadata(path node.Path, meta metav1.ObjectMeta) {
	c.labels(path.Child("labels"), meta.Labels)
	c.annotations(path.Child("annotations"), meta.Annotations)
	meta.Labels, meta.Annotations = nil, nil
	for field, value := range reflect.ValueOf(meta).Fields() {
		c.forbid(path.Child(jsonName(field)), !value.IsZero(), "in a claim template, which takes only labels and annotations")
	}
}

func (c *checker) claimSpec(path node.Path, spec *corev1.PersistentVolumeClaimSpec) {
	isExclusive := func(mode corev1.PersistentVolumeAccessMode) bool { return mode == corev1.ReadWriteOncePod }
	if slices.ContainsFunc(spec.AccessModes, isExclusive) && len(slices.DeleteFunc(slices.Clone(spec.AccessModes), isExclusive)) > 0 {
		c.refuse(path.Child("accessModes"), "has other modes beside ReadWriteOncePod", "keep either that mode or the others")
	}
	if spec.Resources.Requests.Storage().Sign() <= 0 {
		c.refuse(path.Child("resources", "requests", "storage"), "must be more than 0", "write a size such as 1Gi")
	}
}

func (c *checker) dataSources(path node.Path, spec *corev1.PersistentVolumeClaimSpec) {
	coreKind := func(field string, group *string, kind string) {
		if orZero(group) == "" && kind != "" && kind != "PersistentVolumeClaim" {
			c.refuse(path.Child(field, "apiGroup"), "is required unless the kind is PersistentVolumeClaim", "name the API group of "+kind)
		}
	}
	source, ref := orZero(spec.DataSource), orZero(spec.DataSourceRef)
	coreKind("dataSource", source.APIGroup, source.Kind)
	coreKind("dataSourceRef", ref.APIGroup, ref.Kind)
	if spec.DataSource != nil && spec.DataSourceRef != nil {
		same := reflect.DeepEqual(source, corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name})
		c.forbid(path.Child("dataSource"), !same || orZero(ref.Namespace) != "", "when dataSourceRef names another object")
	}
}
