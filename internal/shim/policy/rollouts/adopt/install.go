package adopt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// optionalParts are what a RolloutManager may own although the stream lacks it.
var optionalParts = []struct{ apiVersion, kind, name string }{
	{"v1", "Secret", "argo-rollouts-notification-secret"},
	{"rbac.authorization.k8s.io/v1", "Role", rollouts.Name},
	{"rbac.authorization.k8s.io/v1", "RoleBinding", rollouts.Name},
	{"networking.k8s.io/v1", "NetworkPolicy", "argo-rollouts-network-policy"},
	{"monitoring.coreos.com/v1", "ServiceMonitor", rollouts.Name},
}

// controllers returns the Deployment of each install.
func controllers(targets []apply.Located) []apply.Located {
	return slices.DeleteFunc(slices.Clone(targets), func(t apply.Located) bool { return !t.Is("apps", "Deployment") })
}

// omittedParts finds what is not in the stream, and would be deleted with the RolloutManager.
func omittedParts(ctx context.Context, c *kube.Client, targets []apply.Located) ([]apply.Located, error) {
	rendered := object.IDs(targets)
	var omitted []apply.Located
	for _, part := range optionalParts {
		resource, err := c.Resource(ctx, part.apiVersion, part.kind)
		if errors.Is(err, kube.ErrNotServed) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, controller := range controllers(targets) {
			id := object.ID{Group: resource.Group, Kind: part.kind, Namespace: controller.Namespace, Name: part.name}
			if rendered[id] {
				continue
			}
			live, err := c.GetMetadata(ctx, resource, id.Namespace, id.Name)
			if err != nil {
				return nil, fmt.Errorf("looking for %s: %w", id, err)
			}
			if live != nil && slices.ContainsFunc(live.OwnerReferences, isRolloutManager) {
				omitted = append(omitted, apply.Located{Item: &apply.Item{ID: id, Source: controller.Source, Resource: resource}, Live: live})
			}
		}
	}
	return omitted, nil
}

func orphan(meta *metav1.ObjectMeta) (string, error) {
	meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, isRolloutManager)
	return "it is not in the input, and now outlives the RolloutManager: render it too, or delete it", nil
}

// selectorWarnings names each live selector that an apply of the stream could not change.
func selectorWarnings(ctx context.Context, c *kube.Client, targets []apply.Located) ([]string, error) {
	var warnings []string
	for _, controller := range controllers(targets) {
		live, err := c.Get(ctx, controller.Resource, controller.Namespace, controller.Name)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", controller.ID, err)
		} else if live == nil {
			continue
		}
		var desired appsv1.Deployment
		if err := json.Unmarshal(controller.JSON, &desired); err != nil {
			return nil, fmt.Errorf("reading %s: %w", controller.ID, err)
		}
		selector, _, _ := unstructured.NestedStringMap(live.Object, "spec", "selector", "matchLabels")
		if desired.Spec.Selector != nil && !maps.Equal(selector, desired.Spec.Selector.MatchLabels) {
			pin, _ := json.Marshal(selector) // Strings always encode.
			warnings = append(warnings, fmt.Sprintf("%s has another selector than the input, and a selector cannot change: "+
				"put {namespace: %q, selector: %s} in spec.rollouts of an Adoption, and render again", controller.ID, controller.Namespace, pin))
		}
	}
	return warnings, nil
}
