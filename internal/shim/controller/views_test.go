package controller

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

func TestWhichChangesStartAReconcile(t *testing.T) {
	deployments := kube.Resource{Kind: "Deployment"}
	deployments.Group = "apps"
	rollouts := object.ID{Group: "apps", Kind: "Deployment", Namespace: "n", Name: "argo-rollouts"}
	applied := &outputs{policies: policies{{WatchesStatus: func(id object.ID) bool { return id == rollouts }}}}
	applied.interest.Store(&interest{objects: map[object.ID]object.ID{
		{Group: "apps", Kind: "Deployment", Namespace: "n", Name: "agent"}: {}, rollouts: {},
	}})
	const clusterKind = "{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster,"
	const cluster = clusterKind + " metadata: {name: a}}"
	deployment := func(name, versions string) string {
		return "{kind: Deployment, metadata: {namespace: 'n', name: " + name + ", " + versions + "}}"
	}
	const first, newStatus, newSpec = "generation: 1, resourceVersion: '1'", "generation: 1, resourceVersion: '2'", "generation: 2, resourceVersion: '2'"

	for _, c := range []struct {
		name          string
		view          view
		before, after string
		want          bool
	}{
		{"a cluster's status", sources{}, cluster, clusterKind + " metadata: {name: a, resourceVersion: '2'}, status: {ready: true}}", false},
		{"another tool's annotation", sources{}, cluster, clusterKind + " metadata: {name: a, annotations: {seen: now}}}", false},
		{"an annotation that a Patch may read", sources{whole: true}, cluster, clusterKind + " metadata: {name: a, annotations: {seen: now}}}", true},
		{"a cluster's spec", sources{}, cluster, clusterKind + " metadata: {name: a}, spec: {pullMode: true}}", true},
		{"a cluster becomes external", sources{}, cluster, clusterKind + " metadata: {name: a, annotations: {precast.dev/external: 'true'}}}", true},
		{"an agent's status", applied, deployment("agent", first), deployment("agent", newStatus), false},
		{"an agent's spec", applied, deployment("agent", first), deployment("agent", newSpec), true},
		{"the status of Argo Rollouts", applied, deployment("argo-rollouts", first), deployment("argo-rollouts", newStatus), true},
		{"another Deployment's spec", applied, deployment("other", first), deployment("other", newSpec), false},
	} {
		cached := func(text string) metav1.Object {
			o := new(unstructured.Unstructured)
			if err := yaml.Unmarshal([]byte(text), o); err != nil {
				t.Fatal(err)
			}
			c.view.trim(o)
			return o
		}
		if got := c.view.matters(deployments, cached(c.before), cached(c.after)); got != c.want {
			t.Errorf("%s: starts a reconcile = %t, want %t", c.name, got, c.want)
		}
	}
}
