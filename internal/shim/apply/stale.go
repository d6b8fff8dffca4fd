package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/shim/kube"
)

// stale is a live object that precast generated and no longer wants.
type stale struct {
	id       object.ID
	resource kube.Resource
	live     *metav1.PartialObjectMetadata

	action        Action
	message       string
	refused, done bool
}

func newStale(resource kube.Resource, live *metav1.PartialObjectMetadata, action Action) *stale {
	id := object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: live.Namespace, Name: live.Name}
	return &stale{id: id, resource: resource, live: live, action: action}
}

func (s *stale) source() string { return s.live.Annotations[object.SourceAnnotation] }

// goes is false for an object that stays, though precast may let go of it.
func (s *stale) goes() bool    { return s.changes() && s.action != Detached }
func (s *stale) changes() bool { return s.action.IsWrite() }

func (s *stale) result(dryRun bool) Result {
	if s.changes() && !s.done && !dryRun {
		return Result{Object: s.id, Source: s.source(), Action: Kept, Message: "the run stopped before it"}
	}
	return Result{Object: s.id, Source: s.source(), Action: s.action, Message: s.message}
}

// owns reports whether this run may delete a live object: precast generated and applied it, for this set.
func (r *run) owns(live metav1.Object) bool {
	set := ""
	if r.record != nil {
		set = r.record.id
	}
	return isGenerated(live) && live.GetLabels()[partOfLabel] == set
}

func isGenerated(live metav1.Object) bool {
	return live.GetAnnotations()[object.SourceAnnotation] != "" && isOurs(live)
}

// findStale finds the members that left the stream, and the RBAC of a scope that an install has left.
func (r *run) findStale(ctx context.Context) error {
	var found []*stale
	var err error
	if r.Prune {
		if found, err = r.members(ctx); err != nil {
			return err
		}
		r.memberCount = len(found)
	}
	otherScope, err := r.otherScopeRBAC(ctx)
	if err != nil {
		return err
	}
	wanted, wantedAgents := map[object.ID]bool{}, map[agent.Identity]bool{}
	for _, s := range r.steps {
		if wanted[s.id] = true; s.Agent != nil {
			wantedAgents[*s.Agent] = true
		}
	}
	for _, s := range append(found, otherScope...) {
		// An agent in another namespace is no twin, but it is protected like any other.
		if identity, isAgent := identityOf(s.live); !wanted[s.id] && (!isAgent || !wantedAgents[identity] || r.agents[s.id.Namespace] == nil) {
			wanted[s.id], r.stale = true, append(r.stale, s)
		}
	}
	slices.SortFunc(r.stale, func(a, b *stale) int { return object.Compare(b.id, a.id) })
	return r.protect(ctx, r.stale, true)
}

// members lists the set, in the kinds and namespaces of its record.
func (r *run) members(ctx context.Context) ([]*stale, error) {
	var mutex sync.Mutex
	var members []*stale
	err := kube.Try(r.record.list(kindsAnnotation), func(text string) error {
		kind := schema.ParseGroupKind(text)
		resource, err := r.client.AnyVersion(ctx, kind.Group, kind.Kind)
		if errors.Is(err, kube.ErrNotServed) {
			return nil // Its objects went with its CRD.
		} else if err != nil {
			return err
		}
		listed, err := r.listMembers(ctx, resource)
		mutex.Lock()
		defer mutex.Unlock()
		for i := range listed {
			if live := &listed[i]; r.owns(live) && live.DeletionTimestamp == nil {
				members = append(members, newStale(resource, live, Pruned))
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the set's members: %w", err)
	}
	return members, nil
}

func (r *run) listMembers(ctx context.Context, resource kube.Resource) ([]metav1.PartialObjectMetadata, error) {
	opts := metav1.ListOptions{LabelSelector: partOfLabel + "=" + r.record.id}
	list, err := r.client.ListMetadata(ctx, resource, "", opts)
	if err == nil {
		return list.Items, nil
	} else if !apierrors.IsForbidden(err) || !resource.Namespaced {
		return nil, err
	}
	var members []metav1.PartialObjectMetadata
	for _, namespace := range append(r.record.list(namespacesAnnotation), r.record.name.Namespace) {
		if list, err = r.client.ListMetadata(ctx, resource, namespace, opts); err != nil {
			return nil, err
		}
		members = append(members, list.Items...)
	}
	return members, nil
}
