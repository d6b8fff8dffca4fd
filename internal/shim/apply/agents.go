package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/kube"
)

func identityOf(live metav1.Object) (sveltos.Identity, bool) {
	labels := live.GetLabels()
	return sveltos.IdentityOf(func(key string) string { return labels[key] })
}

// agentIndex is the Deployments of one namespace, as Sveltos sees them.
type agentIndex struct {
	resourceVersion string
	byIdentity      map[sveltos.Identity][]*metav1.PartialObjectMetadata
	byName          map[string]*metav1.PartialObjectMetadata
	// appeared holds the identities that a watch has seen since the list.
	appeared sync.Map
}

func (r *run) listAgents(ctx context.Context, like *step, selector string) (*agentIndex, error) {
	list, err := r.client.ListMetadata(ctx, like.Resource, like.id.Namespace, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("looking for live agents in %s: %w", like.id.Namespace, err)
	}
	index := &agentIndex{
		resourceVersion: list.ResourceVersion,
		byIdentity:      map[sveltos.Identity][]*metav1.PartialObjectMetadata{},
		byName:          map[string]*metav1.PartialObjectMetadata{},
	}
	for i := range list.Items {
		live := &list.Items[i]
		index.byName[live.Name] = live
		if identity, isAgent := identityOf(live); isAgent {
			index.byIdentity[identity] = append(index.byIdentity[identity], live)
		}
	}
	return index, nil
}

// indexAgents lists each namespace that one of the agents is in.
func (r *run) indexAgents(ctx context.Context, agents []*step) (err error) {
	r.agents = map[string]*agentIndex{}
	for _, s := range agents {
		if r.agents[s.id.Namespace] == nil {
			if r.agents[s.id.Namespace], err = r.listAgents(ctx, s, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) locateAgents(ctx context.Context) error {
	agents := where(r.steps, func(s *step) bool { return s.Agent != nil && s.isServed() })
	if err := r.indexAgents(ctx, agents); err != nil {
		return err
	}
	for _, s := range agents {
		if s.locateIn(r.agents[s.id.Namespace]); s.twin != nil && r.DryRun {
			r.warn(fmt.Sprintf("%s has a second agent, %s, which apply removes", s.Agent.Cluster, s.twin.Name))
		}
	}
	return nil
}

// locateIn finds the agent by its four discovery labels, under whatever name it has.
func (s *step) locateIn(index *agentIndex) {
	found := index.byIdentity[*s.Agent]
	isOursAlone := func(live *metav1.PartialObjectMetadata) bool {
		return isOurs(live) && !hasManager(live, kube.SveltosManager)
	}
	if ours := where(found, isOursAlone); len(found) == 2 && len(ours) == 1 {
		// A race was lost, now or in a run that was killed. Sveltos remembers the name of its own.
		s.twin, found = ours[0], slices.DeleteFunc(slices.Clone(found), isOursAlone)
	}
	switch namesake := index.byName[s.Name]; {
	case len(found) == 1:
		s.Live, s.id.Name = found[0], found[0].Name
	case len(found) > 1:
		var names []string
		for _, live := range found {
			names = append(names, live.Name)
		}
		s.set(Failed, "%s has more than one %s, which stalls Sveltos: delete all but one of %s", s.Agent.Cluster, s.Agent.Feature, finding.Enumerate(names))
	case namesake != nil:
		if other, isAgent := identityOf(namesake); isAgent {
			s.set(Failed, "that is the name of the %s of %s: correct the Adoption", other.Feature, other.Cluster)
		} else {
			s.Live = namesake
		}
	}
}

func (s *step) createsAgent() bool { return s.Agent != nil && s.action == Created }

// watchAgents keeps the indexes abreast of Sveltos while agents are created, and so narrows the race to milliseconds.
// It may fail, since the list that follows the creations settles what it misses.
func (r *run) watchAgents(ctx context.Context, creations []*step) {
	watched := map[string]bool{}
	for _, s := range creations {
		if watched[s.id.Namespace] {
			continue
		}
		watched[s.id.Namespace] = true
		index := r.agents[s.id.Namespace]
		events, err := r.client.Metadata(s.Resource, s.id.Namespace).Watch(ctx, metav1.ListOptions{
			ResourceVersion: index.resourceVersion,
			LabelSelector:   sveltos.LabelFeature + ",!" + appliedKey,
		})
		if err == nil {
			go index.note(events)
		}
	}
}

func (index *agentIndex) note(events watch.Interface) {
	defer events.Stop()
	for event := range events.ResultChan() {
		if live, ok := event.Object.(metav1.Object); ok {
			if identity, isAgent := identityOf(live); isAgent {
				index.appeared.Store(identity, true)
			}
		}
	}
}

// relocate looks for one agent again, and plans anew.
func (r *run) relocate(ctx context.Context, s *step) error {
	index, err := r.listAgents(ctx, s, fmt.Sprintf("%s=%s,%s=%s", sveltos.LabelClusterName, s.Agent.Cluster.Name, sveltos.LabelClusterNamespace, s.Agent.Cluster.Namespace))
	if err != nil {
		return err
	}
	s.Live, s.twin, s.id.Name, s.action, s.conflicts, s.done = nil, nil, s.Name, "", nil, false
	if s.locateIn(index); s.action != "" {
		return nil
	}
	return r.decideSteps(ctx, []*step{s})
}

// settleRaces lists again after creating agents, and gives way wherever Sveltos has made one too.
func (r *run) settleRaces(ctx context.Context, created []*step) error {
	if len(created) == 0 {
		return nil // A later stage may still need the indexes.
	}
	if err := r.indexAgents(ctx, created); err != nil {
		return err
	}
	raced := where(created, func(s *step) bool { return len(r.agents[s.id.Namespace].byIdentity[*s.Agent]) > 1 })
	return kube.Try(raced, func(s *step) error {
		if err := r.relocate(ctx, s); err != nil {
			return err
		}
		r.writeStep(ctx, s)
		return nil
	})
}
