package sveltos

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/kube"
)

func liveIdentity(live *kube.Meta) (sveltos.Identity, bool) {
	return sveltos.IdentityOf(func(key string) string { return live.Labels[key] })
}

// renderedIdentity returns the discovery labels of an agent in the stream. Its Feature is empty for any other object.
func renderedIdentity(item *apply.Item) sveltos.Identity {
	if identity, isAgent := sveltos.IdentityOf(item.Label); isAgent && item.Is("apps", "Deployment") {
		return identity
	}
	return sveltos.Identity{}
}

func agentSteps(steps []*apply.Step) []*apply.Step {
	return apply.Where(steps, func(s *apply.Step) bool { return s.ByLabels && s.CoManager == sveltos.FieldManager })
}

func createdAgents(steps []*apply.Step) []*apply.Step {
	return apply.Where(agentSteps(steps), func(s *apply.Step) bool { return s.Action == apply.Created })
}

// agentIndex is the Deployments of one namespace, as Sveltos sees them.
type agentIndex struct {
	resourceVersion string
	byIdentity      map[sveltos.Identity][]*kube.Meta
	byName          map[string]*kube.Meta
}

// agentIndexes has an index for each namespace that was listed.
type agentIndexes map[string]*agentIndex

// of returns the index of an agent's namespace, and lists that if it is the first.
func (known agentIndexes) of(ctx context.Context, client *kube.Client, agent *apply.Located, selector string) (*agentIndex, error) {
	if index := known[agent.Namespace]; index != nil {
		return index, nil
	}
	list, err := client.ListMetadata(ctx, agent.Resource, agent.Namespace, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("looking for live agents in %s: %w", agent.Namespace, err)
	}
	index := &agentIndex{list.ResourceVersion, map[sveltos.Identity][]*kube.Meta{}, map[string]*kube.Meta{}}
	for i := range list.Items {
		live := &list.Items[i]
		index.byName[live.Name] = live
		if identity, isAgent := liveIdentity(live); isAgent {
			index.byIdentity[identity] = append(index.byIdentity[identity], live)
		}
	}
	known[agent.Namespace] = index
	return index, nil
}

func locateAgents(ctx context.Context, client *kube.Client, objects []*apply.Located) error {
	indexes, seen := agentIndexes{}, map[sveltos.Identity]*apply.Item{}
	selector := selectorFor(objects)
	for _, o := range objects {
		identity := renderedIdentity(o.Item)
		if identity.Feature != "" || o.Traits.Retention == generate.WithCluster {
			o.CoManager = sveltos.FieldManager
		}
		if identity.Feature == "" {
			continue
		} else if other := seen[identity]; other != nil {
			return fmt.Errorf("%s and %s are both the %s of %s: remove one", other.ID, o.ID, identity.Feature, identity.Cluster)
		}
		if seen[identity] = o.Item; o.ByLabels && len(objects) == 1 { // One agent is located again, which must not list the whole fleet.
			selector = sveltos.LabelClusterName + "=" + identity.Cluster.Name + "," + sveltos.LabelClusterNamespace + "=" + identity.Cluster.Namespace
		}
		index, err := indexes.of(ctx, client, o, selector)
		if err == nil {
			err = index.addNamesake(ctx, client, o)
		}
		if err != nil {
			return err
		}
		index.locate(o, identity)
	}
	return nil
}

// locate finds an agent by its four discovery labels, under whatever name it has.
func (index *agentIndex) locate(o *apply.Located, identity sveltos.Identity) {
	found := index.byIdentity[identity]
	o.ByLabels, o.NameLabel, o.Matches, o.ListedAt = true, sveltos.LabelControlPlane, found, index.resourceVersion
	isOursAlone := func(live *kube.Meta) bool {
		return ownership.HasManager(live, kube.FieldManager) && !ownership.HasManager(live, sveltos.FieldManager)
	}
	if ours := apply.Where(found, isOursAlone); len(found) == 2 && len(ours) == 1 {
		// Both created the agent at once, now or in a run that was killed. Sveltos remembers the name of its own.
		o.Duplicate, found = ours[0], slices.DeleteFunc(slices.Clone(found), isOursAlone)
	}
	switch namesake := index.byName[o.Name]; {
	case len(found) == 1:
		o.Adopt(found[0])
	case len(found) > 1:
		var names []string
		for _, live := range found {
			names = append(names, live.Name)
		}
		o.Problem.Fail("%s has more than one %s, which stalls Sveltos: delete all but one of %s", identity.Cluster, identity.Feature, finding.Enumerate(names))
	case namesake != nil:
		if other, isAgent := liveIdentity(namesake); isAgent {
			o.Problem.Fail("that is the name of the %s of %s: correct the Adoption", other.Feature, other.Cluster)
		} else {
			o.Live = namesake
		}
	}
}

// skipAgentsWithoutCluster leaves out the agents that Sveltos would delete again.
func skipAgentsWithoutCluster(c *apply.ChangeSet) {
	for _, s := range createdAgents(c.Steps) {
		id := renderedIdentity(s.Item).Cluster
		var live *kube.Meta
		if rendered := c.Step(id); rendered != nil {
			live = rendered.Live
		} else if live = c.Cluster(id); live == nil {
			s.Skip("%s is neither live nor in the stream", id)
		}
		if live != nil && live.DeletionTimestamp != nil {
			s.Skip("%s is being deleted", id)
		}
	}
}

// watchAgents skips the agents of clusters that could not be created, and watches for Sveltos to create any of the others first.
// That narrows the race to milliseconds. The watch may fail, since settleRaces finds what it misses.
func watchAgents(ctx context.Context, x *apply.Executor, phase []*apply.Step) {
	pending, namespaces := map[sveltos.Identity]*apply.Step{}, map[string]*apply.Located{}
	for _, s := range createdAgents(phase) {
		identity := renderedIdentity(s.Item)
		if cluster := x.Step(identity.Cluster); cluster != nil && cluster.Live == nil && !cluster.Done {
			s.Skip("%s could not be created", cluster.ID)
		} else {
			pending[identity], namespaces[s.Namespace] = s, s.Located
		}
	}
	for namespace, agent := range namespaces {
		opts := metav1.ListOptions{ResourceVersion: agent.ListedAt, LabelSelector: sveltos.LabelFeature + ",!" + apply.AppliedKey}
		events, err := x.Client.Metadata(agent.Resource, namespace).Watch(ctx, opts)
		if err != nil {
			continue
		}
		go func() {
			defer events.Stop()
			for event := range events.ResultChan() {
				if live, ok := event.Object.(*kube.Meta); ok {
					if identity, _ := liveIdentity(live); pending[identity] != nil {
						pending[identity].Outdated.Store(true)
					}
				}
			}
		}()
	}
}

// settleRaces lists again after agents were created, and gives way wherever Sveltos has created one too.
func settleRaces(ctx context.Context, x *apply.Executor, phase []*apply.Step) error {
	var raced []*apply.Step
	indexes, selector := agentIndexes{}, selectorFor(x.Objects)
	for _, s := range apply.Where(agentSteps(phase), func(s *apply.Step) bool { return s.Action == apply.Created || s.Live == nil && s.HasFailed() }) {
		index, err := indexes.of(ctx, x.Client, s.Located, selector)
		if err != nil {
			return err
		} else if len(s.Matches) <= 1 && len(index.byIdentity[renderedIdentity(s.Item)]) > 1 {
			raced = append(raced, s)
		}
	}
	kube.Each(raced, func(s *apply.Step) { x.Rewrite(ctx, s) })
	return nil
}
