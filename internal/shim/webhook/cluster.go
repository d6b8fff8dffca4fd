package webhook

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// managers lists the RolloutManagers from the API server on every call: a cache would admit two that are created in quick succession.
func (o Options) managers(ctx context.Context) ([]rollouts.Manager, error) {
	client, err := o.Connect()
	if err != nil {
		return nil, err
	}
	resource, err := client.Resource(ctx, "argoproj.io/v1alpha1", "RolloutManager")
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var managers []rollouts.Manager
	err = client.List(ctx, resource, "", metav1.ListOptions{}, func(live *unstructured.Unstructured) {
		if live.GetDeletionTimestamp() == nil {
			managers = append(managers, rollouts.Read(object.New(node.From(live.Object))))
		}
	})
	return managers, err
}

// liveModule reads a module from a ConfigMap in the cluster. It also fails if the module does not match the pinned digest.
func (o Options) liveModule(ctx context.Context, module schemas.WASMModule) ([]byte, error) {
	data, err := wasm.Join(module, func(part schemas.WASMModule) ([]byte, error) {
		ref := part.ConfigMap
		configMap, err := o.liveConfigMap(ctx, *ref)
		if err != nil {
			return nil, fmt.Errorf("the ConfigMap %s/%s is not in the policy file, so reading it from the cluster: %w", ref.Namespace, ref.Name, err)
		}
		return moduleIn(configMap, ref.Key)
	})
	if err != nil {
		return nil, err
	}
	return wasm.Unpack(data, module.Digest)
}

func (o Options) liveConfigMap(ctx context.Context, ref schemas.WASMConfigMap) (*corev1.ConfigMap, error) {
	client, err := o.Connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	live, err := client.Objects(kube.ConfigMaps, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	configMap := new(corev1.ConfigMap)
	return configMap, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, configMap)
}
