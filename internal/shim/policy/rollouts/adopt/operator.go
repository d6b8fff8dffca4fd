package adopt

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/shim/kube"
)

// operatorLease is the name under which the operator elects a leader.
const operatorLease = "rolloutsmanager.argoproj.io"

// findOperator returns evidence that the Rollouts operator runs, or "".
func findOperator(ctx context.Context, c *kube.Client) (string, error) {
	evidence, err := operatorDeployment(ctx, c)
	if evidence != "" {
		return evidence, nil
	}
	// The lease also reveals an operator that was renamed, or runs outside the cluster.
	evidence, leaseErr := operatorLeader(ctx, c)
	return evidence, cmp.Or(leaseErr, err)
}

func operatorDeployment(ctx context.Context, c *kube.Client) (string, error) {
	noAgents := fmt.Sprintf("%s notin (%s,%s)", sveltos.LabelFeature, sveltos.FeatureAgent, sveltos.FeatureDrift)
	return find(ctx, c, "apps/v1", "Deployment", metav1.ListOptions{LabelSelector: noAgents}, func(d *appsv1.Deployment) string {
		switch {
		case rollouts.OperatorContainer(node.From(d)) == nil:
			return ""
		case d.Spec.Replicas == nil || *d.Spec.Replicas > 0:
			return fmt.Sprintf("stop it with kubectl scale deployment -n %s %s --replicas=0", d.Namespace, d.Name)
		case d.Status.Replicas > 0:
			return fmt.Sprintf("wait for the last pod of Deployment/%s/%s to end", d.Namespace, d.Name)
		}
		return ""
	})
}

func operatorLeader(ctx context.Context, c *kube.Client) (string, error) {
	opts := metav1.ListOptions{FieldSelector: "metadata.name=" + operatorLease}
	return find(ctx, c, "coordination.k8s.io/v1", "Lease", opts, func(l *coordinationv1.Lease) string {
		if l.Spec.HolderIdentity == nil || *l.Spec.HolderIdentity == "" || l.Spec.RenewTime == nil || l.Spec.LeaseDurationSeconds == nil {
			return ""
		}
		term := time.Duration(*l.Spec.LeaseDurationSeconds) * time.Second
		if time.Since(l.Spec.RenewTime.Time) > term {
			return ""
		}
		return fmt.Sprintf("%q holds Lease/%s/%s; stop it, and wait %s for the lease to run out", *l.Spec.HolderIdentity, l.Namespace, l.Name, term)
	})
}

// find lists a kind in all namespaces, and returns the first thing that inspect has to say.
func find[T any](ctx context.Context, c *kube.Client, apiVersion, kind string, opts metav1.ListOptions, inspect func(*T) string) (string, error) {
	resource, err := c.Resource(ctx, apiVersion, kind)
	if err != nil {
		return "", err
	}
	var found string
	err = c.List(ctx, resource, "", opts, func(u *unstructured.Unstructured) {
		if typed := new(T); found == "" && runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed) == nil {
			found = inspect(typed)
		}
	})
	return found, err
}
