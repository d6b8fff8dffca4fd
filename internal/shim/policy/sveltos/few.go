package sveltos

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// selectorFor selects the agents of the objects' clusters if those are a few of a larger fleet, and otherwise everything.
func selectorFor(objects []*apply.Located) string {
	names := sets.New[string]()
	for _, o := range objects {
		if !o.AmongFew {
			return ""
		} else if identity := renderedIdentity(o.Item); identity.Feature != "" {
			names.Insert(identity.Cluster.Name)
		}
	}
	return sveltos.LabelClusterName + " in (" + strings.Join(sets.List(names), ",") + ")"
}

// addNamesake looks for the Deployment that has a new agent's name, which the selector may have left out.
func (index *agentIndex) addNamesake(ctx context.Context, client *kube.Client, agent *apply.Located) error {
	if !agent.AmongFew || len(index.byIdentity[renderedIdentity(agent.Item)]) > 0 {
		return nil
	}
	list, err := client.ListMetadata(ctx, agent.Resource, agent.Namespace, metav1.ListOptions{FieldSelector: "metadata.name=" + agent.Name})
	if err != nil {
		return fmt.Errorf("looking for %s: %w", agent.ID, err)
	}
	for i := range list.Items {
		index.byName[agent.Name] = &list.Items[i]
	}
	return nil
}
