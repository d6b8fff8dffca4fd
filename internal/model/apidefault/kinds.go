package apidefault

import (
	"encoding/base64"

	"precast.dev/precast/internal/model/node"
)

var byKind = map[string][]rule{
	"CronJob": {at("spec", `{"concurrencyPolicy":"Allow","suspend":false,"successfulJobsHistoryLimit":3,"failedJobsHistoryLimit":1}`)},
	"DaemonSet": {
		at("spec", `{"revisionHistoryLimit":10,"updateStrategy":{}}`),
		at("spec.updateStrategy", `{"type":"RollingUpdate"}`),
		at("spec.updateStrategy", `{"rollingUpdate":{}}`).where("type", "RollingUpdate"),
		at("spec.updateStrategy.rollingUpdate", `{"maxUnavailable":1,"maxSurge":0}`),
	},
	"Deployment": {
		at("spec", `{"replicas":1,"revisionHistoryLimit":10,"progressDeadlineSeconds":600,"strategy":{}}`),
		at("spec.strategy", `{"type":"RollingUpdate"}`),
		at("spec.strategy", `{"rollingUpdate":{}}`).where("type", "RollingUpdate"),
		at("spec.strategy.rollingUpdate", `{"maxUnavailable":"25%","maxSurge":"25%"}`),
	},
	"HorizontalPodAutoscaler": {at("spec", `{"minReplicas":1}`)},
	"Job": {
		at("spec", `{"completions":1}`).where("parallelism", ""),
		at("spec", `{"backoffLimit":6}`).where("backoffLimitPerIndex", ""),
		at("spec", `{"podReplacementPolicy":"Failed"}`).having("podFailurePolicy"),
		at("spec", `{"parallelism":1,"backoffLimit":2147483647,"completionMode":"NonIndexed","suspend":false,"manualSelector":false,`+
			`"podReplacementPolicy":"TerminatingOrFailed"}`),
	},
	"NetworkPolicy":         {at("spec.ingress.*.ports.* spec.egress.*.ports.*", `{"protocol":"TCP"}`)},
	"PersistentVolume":      {at("spec", `{"volumeMode":"Filesystem","persistentVolumeReclaimPolicy":"Retain"}`)},
	"PersistentVolumeClaim": {at("spec", `{"volumeMode":"Filesystem"}`)},
	"Pod":                   {at("spec", `{"enableServiceLinks":true}`)},
	"ReplicaSet":            {at("spec", `{"replicas":1}`)},
	"ReplicationController": {at("spec", `{"replicas":1}`)},
	"ClusterRoleBinding":    binding,
	"RoleBinding":           binding,
	"Secret":                {at(".", `{"type":"Opaque"}`)},
	"Service": {
		at("spec", `{"type":"ClusterIP","sessionAffinity":"None"}`),
		at("spec", `{"internalTrafficPolicy":"Cluster"}`).where("externalName", ""),
		at("spec", `{"externalTrafficPolicy":"Cluster"}`).where("type", "NodePort"),
		at("spec", `{"externalTrafficPolicy":"Cluster","allocateLoadBalancerNodePorts":true}`).where("type", "LoadBalancer"),
		at("spec.ports.*", `{"protocol":"TCP"}`),
	},
	"StatefulSet": {
		at("spec", `{"replicas":1,"revisionHistoryLimit":10,"podManagementPolicy":"OrderedReady","updateStrategy":{},"persistentVolumeClaimRetentionPolicy":{}}`),
		at("spec.updateStrategy", `{"type":"RollingUpdate","rollingUpdate":{}}`).where("type", ""),
		at("spec.updateStrategy.rollingUpdate", `{"partition":0}`),
		at("spec.persistentVolumeClaimRetentionPolicy", `{"whenDeleted":"Retain","whenScaled":"Retain"}`),
		at("spec.volumeClaimTemplates.*.spec", `{"volumeMode":"Filesystem"}`),
	},
	"StorageClass": {at(".", `{"reclaimPolicy":"Delete","volumeBindingMode":"Immediate"}`)},
}

var binding = []rule{
	at("roleRef", rbacGroup), at("subjects.*", rbacGroup).where("kind", "User"), at("subjects.*", rbacGroup).where("kind", "Group"),
}

const rbacGroup = `{"apiGroup":"rbac.authorization.k8s.io"}`

// derivedByKind has the defaults that follow from other fields.
var derivedByKind = map[string]func(*node.Node) *node.Node{
	"Pod": pod,
	"Job": func(n *node.Node) *node.Node {
		return orElse(n, node.Get(n, "spec", "template", "metadata", "labels"), "metadata", "labels")
	},
	"Namespace": func(n *node.Node) *node.Node {
		return orElse(n, node.Get(n, "metadata", "name"), "metadata", "labels", "kubernetes.io/metadata.name")
	},
	"NetworkPolicy": func(n *node.Node) *node.Node {
		types := []*node.Node{node.String("Ingress")}
		if node.Get(n, "spec", "egress") != nil {
			types = append(types, node.String("Egress"))
		}
		return orElse(n, node.List(types...), "spec", "policyTypes")
	},
	"Secret": func(n *node.Node) *node.Node {
		for key, value := range node.Fields(node.Get(n, "stringData")) {
			n = node.With(n, node.String(base64.StdEncoding.EncodeToString([]byte(node.Text(value)))), "data", key)
		}
		return node.Without(n, "stringData")
	},
	"Service": func(n *node.Node) *node.Node {
		return node.Rewrite(n, func(port *node.Node) *node.Node {
			if node.Text(port, "targetPort") == "0" {
				port = node.Without(port, "targetPort")
			}
			return orElse(port, node.Get(port, "port"), "targetPort")
		}, "spec", "ports", node.Each)
	},
}
