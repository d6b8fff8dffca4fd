package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// A Query is a read that only some plans need. It must be comparable, since it is the key of its answer.
type Query[T any] interface {
	Read(ctx context.Context, client *kube.Client) (T, error)
}

// Answer is the result of a Query. Only a Forbidden error is kept: any other ends the run, and a kind that is not served has no objects.
type Answer struct {
	Value     any
	Forbidden error
}

// Ask returns the snapshot's answer to a query. If there is none yet, it returns the zero value and leaves the query open.
// A plan with open queries is thrown away, and made again once they are answered.
func Ask[T any](c *ChangeSet, query Query[T]) (value T, forbidden error) {
	answer, known := c.Answers[query]
	if !known {
		c.Open[query] = func(ctx context.Context, client *kube.Client) (any, error) { return query.Read(ctx, client) }
	}
	value, _ = answer.Value.(T)
	return value, answer.Forbidden
}

// OpenQueries holds the way to answer each query that a plan is waiting for.
type OpenQueries map[any]func(context.Context, *kube.Client) (any, error)

// settle calls plan until it leaves no query open, and adds the answers to its snapshot in between.
func settle(ctx context.Context, client *kube.Client, plan func() *ChangeSet) (*ChangeSet, error) {
	for {
		c := plan()
		if len(c.Open) == 0 {
			return c, nil
		}
		done := c.counter("reading", len(c.Open))
		err := kube.Try(slices.Collect(maps.Keys(c.Open)), func(query any) error {
			defer done()
			value, err := c.Open[query](ctx, client)
			if errors.Is(err, kube.ErrNotServed) {
				err = nil
			} else if err != nil && !apierrors.IsForbidden(err) {
				return err
			}
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.Answers[query] = Answer{value, err}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
}

// Find is the query for the metadata of objects. With a name it reads one object, which needs no right to list.
type Find struct {
	object.ID
	// Version is empty for the one that the server prefers.
	Version string
	// Labels and Fields are selectors.
	Labels, Fields string
}

// Found is the answer to Find.
type Found struct {
	Resource kube.Resource
	Items    []kube.Meta
}

// One returns the first object, or nil.
func (f Found) One() *kube.Meta {
	if len(f.Items) == 0 {
		return nil
	}
	return &f.Items[0]
}

func (q Find) resource(ctx context.Context, client *kube.Client) (kube.Resource, error) {
	if q.Version == "" {
		return client.AnyVersion(ctx, q.Group, q.Kind)
	}
	return client.Resource(ctx, q.Group+"/"+q.Version, q.Kind)
}

// Read implements Query.
func (q Find) Read(ctx context.Context, client *kube.Client) (found Found, err error) {
	if found.Resource, err = q.resource(ctx, client); err != nil {
		return found, err
	} else if q.Name != "" {
		live, err := client.GetMetadata(ctx, found.Resource, q.Namespace, q.Name)
		if err == nil && live != nil {
			found.Items = []kube.Meta{*live}
		}
		return found, whileReading(q.ID, err)
	}
	list, err := client.ListMetadata(ctx, found.Resource, q.Namespace, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields})
	if err == nil {
		found.Items = list.Items
	}
	return found, whileReading(found.Resource.Resource, err)
}

// Fetch is Find for whole objects.
type Fetch Find

// Read implements Query.
func (q Fetch) Read(ctx context.Context, client *kube.Client) (found []kube.Body, _ error) {
	add := func(live *unstructured.Unstructured) { found = append(found, live.Object) }
	resource, err := Find(q).resource(ctx, client)
	if err != nil {
		return nil, err
	} else if q.Name != "" {
		live, err := client.Get(ctx, resource, q.Namespace, q.Name)
		if live != nil {
			add(live)
		}
		return found, whileReading(q.ID, err)
	}
	err = client.List(ctx, resource, q.Namespace, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields}, add)
	return found, whileReading(resource.Resource, err)
}

func whileReading(what any, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading %v: %w", what, err)
}

// Clusters is the query for all live managed clusters.
type Clusters struct{}

// Read implements Query.
func (Clusters) Read(ctx context.Context, client *kube.Client) (map[object.ID]*kube.Meta, error) {
	clusters := map[object.ID]*kube.Meta{}
	for _, kind := range fleet.ClusterKinds {
		found, err := Find{ID: kind}.Read(ctx, client)
		if err != nil && !errors.Is(err, kube.ErrNotServed) {
			return nil, err
		}
		for _, live := range found.Items {
			clusters[found.Resource.ID(&live)] = &live
		}
	}
	return clusters, nil
}

// Cluster returns a live managed cluster, or nil. It aborts the plan if the user may read neither all clusters nor this one.
func (c *ChangeSet) Cluster(id object.ID) *kube.Meta {
	if live, isRead := c.clusterOfPart(id); isRead {
		return live
	}
	if all, forbidden := Ask(c, Clusters{}); forbidden == nil {
		return all[id]
	}
	found, forbidden := Ask(c, Find{ID: id})
	c.Abort(forbidden)
	return found.One()
}
