package sveltos

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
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
	return ofClusters(names)
}

func ofClusters(names sets.Set[string]) string {
	return sveltos.LabelClusterName + " in (" + strings.Join(sets.List(names), ",") + ")"
}

func statesQuery(c *apply.ChangeSet, cluster object.ID) clusterStates {
	if c.IsSmallPart() {
		return clusterStates(cluster)
	}
	return clusterStates{Group: cluster.Group, Kind: cluster.Kind}
}

// agentsQuery reads as many of a namespace's Deployments as a plan needs.
func agentsQuery(c *apply.ChangeSet, namespace string) apply.Query[apply.Found] {
	names := sets.New[string]()
	for _, s := range apply.Where(c.Steps, func(s *apply.Step) bool { return fleet.IsCluster(s.ID) }) {
		names.Insert(s.Name)
	}
	if _, err := labels.Parse(ofClusters(names)); err != nil || !c.IsSmallPart() { // A cluster's name may be too long for a label.
		return apply.Find{ID: deploymentsIn(namespace)}
	}
	return someAgents{namespace, ofClusters(names)}
}

// someAgents is the query for the agents that a selector picks, the Deployments of no one cluster, and any one agent,
// which tells whether Sveltos runs agents here at all.
type someAgents struct{ namespace, selector string }

func (q someAgents) Read(ctx context.Context, client *kube.Client) (found apply.Found, err error) {
	if found.Resource, err = client.Resource(ctx, "apps/v1", "Deployment"); err != nil {
		return found, err
	}
	for _, opts := range []metav1.ListOptions{
		{LabelSelector: sveltos.LabelClusterName, Limit: 1}, {LabelSelector: q.selector}, {LabelSelector: "!" + sveltos.LabelClusterName},
	} {
		list, err := kube.Retry(ctx, func() (*metav1.PartialObjectMetadataList, error) {
			return client.Metadata(found.Resource, q.namespace).List(ctx, opts)
		})
		if err != nil {
			return found, fmt.Errorf("looking for live agents in %s: %w", q.namespace, err)
		}
		found.Items = append(found.Items, list.Items...)
	}
	return found, nil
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
