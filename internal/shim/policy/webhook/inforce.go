package webhook

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// notInForce says why an AdmissionPolicy does not yet decide every request, although its Deployment has rolled out.
func notInForce(ctx context.Context, x *apply.Executor, s *apply.Step) (string, error) {
	if !isConfiguration(s.ID) || !strings.HasPrefix(s.Source, schemas.KindAdmissionPolicy+"/") {
		return "", nil
	}
	live, err := x.Client.Get(ctx, s.Resource, "", s.Name)
	if live == nil || err != nil {
		return "it was deleted", err
	}
	lacksCA := func(hook kube.Body) bool { return hook.Text("clientConfig", "caBundle") == "" }
	if slices.ContainsFunc(kube.Body(live.Object).Items("webhooks"), lacksCA) {
		return "it has no caBundle yet, so the API server cannot call the webhook", nil
	}
	for _, service := range servicesOf(x.ChangeSet, s) {
		pods, err := apply.Fetch{ID: object.ID{Kind: "Pod", Namespace: service.Namespace}, Version: "v1", Labels: selectorOf(service).String()}.Read(ctx, x.Client)
		if apierrors.IsForbidden(err) {
			x.Warn("old pods of %s may answer by the old policy for some seconds more: %v", s.ID, err)
		} else if err != nil {
			return "", err
		}
		if slices.ContainsFunc(pods, isShuttingDown) {
			return "an old pod of the webhook is shutting down, and may still answer", nil
		}
	}
	return "", nil
}

// isShuttingDown finds a pod that its Deployment no longer counts, and to which the API server may have a connection.
// One that outlasts its grace period is on a node that is lost.
func isShuttingDown(pod kube.Body) bool {
	end := (&unstructured.Unstructured{Object: pod}).GetDeletionTimestamp()
	return end != nil && time.Now().Before(end.Time) && pod.Text("status", "phase") == string(corev1.PodRunning)
}

func selectorOf(service *apply.Step) labels.Set {
	selector, _, _ := unstructured.NestedStringMap(service.Body(), "spec", "selector")
	return selector
}
