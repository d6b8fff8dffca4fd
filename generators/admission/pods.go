package admission

import (
	"cmp"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// random stands for what a controller makes up for each pod or revision.
const random = "xxxxx"

// controller creates the pods, or the Jobs, of a kind of workload.
type controller struct {
	// account is its ServiceAccount in kube-system.
	account string
	// ownerVersion and owner are the apiVersion and kind of their own owner.
	ownerVersion, owner string
	// labels are those that it adds. An empty value is the owner's name, and for a StatefulSet the pod's.
	labels map[string]string
}

var cronJobs = controller{"cronjob-controller", "batch/v1", "CronJob", nil}

var jobPods = controller{"job-controller", "batch/v1", "Job", map[string]string{
	"job-name": "", "batch.kubernetes.io/job-name": "", "controller-uid": random, "batch.kubernetes.io/controller-uid": random,
}}

var podMakers = map[string]controller{
	"CronJob": jobPods,
	"Job":     jobPods,
	"DaemonSet": {"daemon-set-controller", "apps/v1", "DaemonSet", map[string]string{
		"controller-revision-hash": random, "pod-template-generation": "1",
	}},
	"Deployment":            {"replicaset-controller", "apps/v1", "ReplicaSet", map[string]string{"pod-template-hash": random}},
	"ReplicaSet":            {"replicaset-controller", "apps/v1", "ReplicaSet", nil},
	"ReplicationController": {"replication-controller", "v1", "ReplicationController", nil},
	"Rollout":               {"replicaset-controller", "apps/v1", "ReplicaSet", map[string]string{"rollouts-pod-template-hash": random}},
	"StatefulSet": {"statefulset-controller", "apps/v1", "StatefulSet", map[string]string{
		"controller-revision-hash": random, "statefulset.kubernetes.io/pod-name": "", "apps.kubernetes.io/pod-index": "0",
	}},
}

// templatePath returns where a workload has the template of its pods, or nil if the object makes none.
func templatePath(id object.ID) node.Path {
	spec := kinds.PodSpecPath(id)
	if _, makesPods := podMakers[id.Kind]; !makesPods || spec == nil {
		return nil
	}
	return spec[:len(spec)-1]
}

// podOf returns the first pod that a workload's controller would ask for, or nil.
func podOf(id object.ID, workload *node.Node) *node.Node {
	path := templatePath(id)
	template, maker := node.Get(workload, path...), podMakers[id.Kind]
	if path == nil || !node.IsMap(node.Get(template, "spec")) {
		return nil
	}
	name, labelled := id.Name+"-"+random, id.Name
	spec := node.Get(template, "spec")
	if id.Kind == "StatefulSet" {
		name = id.Name + "-0"
		labelled, spec = name, withStableIdentity(spec, name, node.Get(workload, "spec"))
	}
	metadata := node.With(ownedMetadata(id, name, maker, template), node.String(id.Name+"-"), "generateName")
	for key, value := range node.Fields(node.StringMap(maker.labels)) {
		if node.Get(metadata, "labels", key) == nil {
			metadata = node.With(metadata, node.String(cmp.Or(value.Value, labelled)), "labels", key)
		}
	}
	pod := node.StringMap(map[string]string{"apiVersion": "v1", "kind": "Pod"})
	return node.With(node.With(pod, metadata, "metadata"), spec, "spec")
}

var jobTemplatePath = node.Path{"spec", "jobTemplate"}

// jobOf returns the Job that a CronJob's controller would ask for, or nil.
func jobOf(id object.ID, cronJob *node.Node) *node.Node {
	template := node.Get(cronJob, jobTemplatePath...)
	if id.Group != "batch" || id.Kind != "CronJob" || !node.IsMap(node.Get(template, "spec")) {
		return nil
	}
	job := node.StringMap(map[string]string{"apiVersion": "batch/v1", "kind": "Job"})
	job = node.With(job, ownedMetadata(id, id.Name+"-"+random, cronJobs, template), "metadata")
	return node.With(job, node.Get(template, "spec"), "spec")
}

// ownedMetadata returns the metadata of what a controller makes from a workload's template.
func ownedMetadata(workload object.ID, name string, by controller, template *node.Node) *node.Node {
	owner := node.StringMap(map[string]string{"apiVersion": by.ownerVersion, "kind": by.owner, "name": workload.Name, "uid": random})
	metadata := node.StringMap(map[string]string{"name": name, "namespace": workload.Namespace})
	metadata = node.With(metadata, node.List(node.With(owner, node.Bool(true), "controller")), "ownerReferences")
	for _, field := range []string{"labels", "annotations", "finalizers"} {
		if value := node.Get(template, "metadata", field); value != nil {
			metadata = node.With(metadata, value, field)
		}
	}
	return metadata
}

// withStableIdentity gives a StatefulSet's pod its host name and its claims.
func withStableIdentity(spec *node.Node, name string, set *node.Node) *node.Node {
	spec = node.With(node.With(spec, node.String(name), "hostname"), node.String(node.Text(set, "serviceName")), "subdomain")
	for _, claim := range node.Items(node.Get(set, "volumeClaimTemplates")) {
		volume := node.Text(claim, "metadata", "name")
		spec = node.Append(spec, []*node.Node{
			node.With(node.StringMap(map[string]string{"name": volume}), node.String(volume+"-"+name), "persistentVolumeClaim", "claimName"),
		}, "volumes")
	}
	return spec
}
