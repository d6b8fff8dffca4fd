package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// clusterIndex knows the live SveltosClusters and Cluster API Clusters. It lists them when first asked.
type clusterIndex struct {
	all func() (map[object.ID]*metav1.PartialObjectMetadata, error)
	// one serves a caller that may not list in all namespaces.
	one func(object.ID) (*metav1.PartialObjectMetadata, error)
}

func newClusterIndex(ctx context.Context, client *kube.Client) *clusterIndex {
	return &clusterIndex{
		all: sync.OnceValues(func() (map[object.ID]*metav1.PartialObjectMetadata, error) { return listClusters(ctx, client) }),
		one: func(id object.ID) (*metav1.PartialObjectMetadata, error) {
			resource, err := client.AnyVersion(ctx, id.Group, id.Kind)
			if errors.Is(err, kube.ErrNotServed) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			return client.GetMetadata(ctx, resource, id.Namespace, id.Name)
		},
	}
}

func listClusters(ctx context.Context, client *kube.Client) (map[object.ID]*metav1.PartialObjectMetadata, error) {
	clusters := map[object.ID]*metav1.PartialObjectMetadata{}
	for _, id := range []object.ID{{Group: schemas.SveltosGroup, Kind: schemas.KindSveltosCluster}, {Group: schemas.ClusterAPIGroup, Kind: schemas.KindCluster}} {
		resource, err := client.AnyVersion(ctx, id.Group, id.Kind)
		if errors.Is(err, kube.ErrNotServed) {
			continue
		} else if err != nil {
			return nil, err
		}
		list, err := client.ListMetadata(ctx, resource, "", metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for i, live := range list.Items {
			id.Namespace, id.Name = live.Namespace, live.Name
			clusters[id] = &list.Items[i]
		}
	}
	return clusters, nil
}

// find returns a live cluster, or nil.
func (c *clusterIndex) find(id object.ID) (*metav1.PartialObjectMetadata, error) {
	all, err := c.all()
	live := all[id]
	if apierrors.IsForbidden(err) {
		live, err = c.one(id)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for %s: %w", id, err)
	}
	return live, nil
}

var overrideAnnotations = []string{sveltos.AgentOverrideAnnotation, sveltos.DriftOverrideAnnotation, sveltos.ApplierOverrideAnnotation}

// overridesOf returns the ConfigMaps that a cluster's annotations point to.
func overridesOf(cluster object.ID, annotation func(key string) string) []object.ID {
	var configMaps []object.ID
	for _, key := range overrideAnnotations {
		namespace, name, hasSlash := strings.Cut(annotation(key), "/")
		if !hasSlash {
			namespace, name = "", namespace
		}
		if name != "" {
			configMaps = append(configMaps, object.ID{Kind: "ConfigMap", Namespace: cmp.Or(namespace, cluster.Namespace), Name: name})
		}
	}
	return configMaps
}

func liveOverrides(cluster object.ID, live *metav1.PartialObjectMetadata) []object.ID {
	return overridesOf(cluster, func(key string) string { return live.Annotations[key] })
}

// wantedOverrides returns those that a cluster points to once it is applied.
func (s *step) wantedOverrides() []object.ID {
	b := parseBody(s.JSON)
	return overridesOf(s.id, func(key string) string { return b.text("metadata", "annotations", key) })
}

func (s *step) isPointedByRender() bool {
	return isPointedByRender(parseBody(s.JSON).text("metadata", "annotations", object.OriginalAnnotation))
}

func (r *run) clusterSteps() map[object.ID]*step {
	clusters := map[object.ID]*step{}
	for _, s := range r.steps {
		if fleet.IsCluster(s.id) {
			clusters[s.id] = s
		}
	}
	return clusters
}

// skipAgentsWithoutCluster leaves out the agents that Sveltos would sweep away again.
func (r *run) skipAgentsWithoutCluster() error {
	inStream := r.clusterSteps()
	return kube.Try(where(r.steps, func(s *step) bool { return s.Agent != nil && s.Live == nil && s.action == "" }), func(s *step) (err error) {
		cluster, applied := s.Agent.Cluster, inStream[s.Agent.Cluster]
		var live *metav1.PartialObjectMetadata
		if applied != nil {
			live = applied.Live
		} else if live, err = r.clusters.find(cluster); err != nil {
			return err
		}
		if live == nil && applied == nil {
			s.set(Skipped, "%s is neither live nor in the stream", cluster)
		} else if live != nil && live.DeletionTimestamp != nil {
			s.set(Skipped, "%s is being deleted", cluster)
		}
		return nil
	})
}

// skipAgentsOfFailedClusters does the same for clusters that this run failed to create.
func (r *run) skipAgentsOfFailedClusters(steps []*step) {
	inStream := r.clusterSteps()
	for _, s := range where(steps, (*step).createsAgent) {
		if cluster := inStream[s.Agent.Cluster]; cluster != nil && cluster.Live == nil && !cluster.done {
			s.set(Skipped, "%s could not be created", cluster.id)
		}
	}
}
