package rpp

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

// KubernetesVersion asks the API server for its version.
func KubernetesVersion(ctx context.Context, config *rest.Config) (string, error) {
	var info apiversion.Info
	err := getJSON(ctx, config, "/version", &info)
	return info.GitVersion, err
}

// DeckhouseVersion returns what Deckhouse's Deployment says of its version. That may be nothing, or a word such as dev.
func DeckhouseVersion(ctx context.Context, config *rest.Config) (string, error) {
	var deployment metav1.PartialObjectMetadata
	if err := getJSON(ctx, config, "/apis/apps/v1/namespaces/d8-system/deployments/deckhouse", &deployment); err != nil {
		return "", readFailure("Deployment d8-system/deckhouse", err)
	}
	return deployment.Annotations["core.deckhouse.io/version"], nil
}

type module struct {
	Metadata   struct{ Name string }
	Properties struct{ Version string }
	Status     struct{ Conditions []moduleCondition }
}

type moduleCondition struct{ Type, Status string }

// enables takes either of two conditions, as d8 does: they do not change at the same moment.
func (c moduleCondition) enables() bool {
	return c.Status == string(metav1.ConditionTrue) && (c.Type == "EnabledByModuleConfig" || c.Type == "EnabledByModuleManager")
}

// EnabledModules returns the version of each enabled Deckhouse module, by name. It is empty for a module that reports none.
func EnabledModules(ctx context.Context, config *rest.Config) (map[string]string, error) {
	var list struct{ Items []module }
	if err := getJSON(ctx, config, "/apis/deckhouse.io/v1alpha1/modules", &list); err != nil {
		return nil, readFailure("modules.deckhouse.io", err)
	}
	enabled := map[string]string{}
	for _, m := range list.Items {
		if slices.ContainsFunc(m.Status.Conditions, moduleCondition.enables) {
			enabled[m.Metadata.Name] = m.Properties.Version
		}
	}
	return enabled, nil
}

func getJSON(ctx context.Context, config *rest.Config, path string, into any) error {
	c, err := newCluster(config)
	if err != nil {
		return err
	}
	content, err := c.core.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}
