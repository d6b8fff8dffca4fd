package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// Owner returns what the objects of a source stand or fall with. A Rollouts install belongs to
// its namespace, whatever its manager is called, and so do the Roles of its ControllerScope.
func Owner(source string) string {
	kind, rest, _ := strings.Cut(source, "/")
	if kind != schemas.KindRolloutManager && kind != schemas.KindRolloutsManager && kind != schemas.KindControllerScope {
		return source
	}
	namespace, _, _ := strings.Cut(rest, "/")
	return schemas.KindRolloutManager + "/" + namespace
}

// otherScopeRBAC finds the roles and bindings of the scope that an install had before. Rights must not outlast a switch.
func (r *run) otherScopeRBAC(ctx context.Context) ([]*stale, error) {
	controllers := where(r.controllers(), func(s *step) bool { return s.Live != nil })
	if len(controllers) == 0 {
		return nil, nil
	}
	applied, err := r.appliedRBAC(ctx, controllers)
	if err != nil {
		return nil, err
	}
	var found []*stale
	for _, s := range controllers {
		wanted := s.install()
		unfit := where(applied, func(o *stale) bool { return Owner(o.source()) == Owner(s.Source) && !fitsScope(o.id, wanted) })
		own, err := r.ofController(ctx, s, unfit)
		if err != nil {
			return nil, err
		}
		found = append(found, own...)
	}
	return found, nil
}

// fitsScope reports whether an install of that scope can have a role or binding, be it in the stream or not.
func fitsScope(id object.ID, i install) bool {
	switch {
	case isAggregateRole(id):
		return true
	case i.NamespaceScoped:
		return id.Name == rolloutsName && id.Namespace == i.Namespace
	case !i.IsConfined():
		return id.Name == rolloutsName && id.Namespace == ""
	}
	return id.Name != rolloutsName && (id.Namespace == "" || slices.Contains(i.Namespaces, id.Namespace))
}

// ofController leaves out what the ControllerScope of another Deployment in the namespace has generated.
func (r *run) ofController(ctx context.Context, s *step, candidates []*stale) ([]*stale, error) {
	account, isOwn := accountOf(s), map[string]bool{}
	for _, o := range candidates {
		switch {
		case !strings.HasPrefix(o.source(), schemas.KindControllerScope+"/"):
			isOwn[o.source()] = true
		case !isOwn[o.source()] && strings.HasSuffix(o.id.Kind, "Binding"):
			binding, err := r.client.Get(ctx, o.resource, o.id.Namespace, o.id.Name)
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", o.id, err)
			}
			isOwn[o.source()] = binding != nil && account.isSubjectOf(binding.Object)
		}
	}
	return where(candidates, func(o *stale) bool { return isOwn[o.source()] }), nil
}

// appliedRBAC returns the roles and bindings that precast has applied, as far as this run may read them.
// An install's are its own whatever set they are in, since it may change its set and its scope at once.
func (r *run) appliedRBAC(ctx context.Context, controllers []*step) ([]*stale, error) {
	staysInSet := r.record != nil && !slices.ContainsFunc(controllers, func(s *step) bool { return s.Live.Labels[partOfLabel] != r.record.id })
	var applied []*stale
	for _, kind := range []string{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"} {
		resource, err := r.client.Resource(ctx, rbacGroup+"/v1", kind)
		if err != nil {
			return nil, err
		}
		var opts metav1.ListOptions
		if staysInSet && resource.Namespaced { // There may be many thousands.
			opts.LabelSelector = partOfLabel + "=" + r.record.id
		}
		list, err := r.client.ListMetadata(ctx, resource, "", opts)
		if apierrors.IsForbidden(err) {
			list, err = r.rbacByName(ctx, resource, controllers)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for the %s of an earlier scope: %w", resource.Resource, err)
		}
		for i := range list.Items {
			if live := &list.Items[i]; isGenerated(live) && live.DeletionTimestamp == nil {
				applied = append(applied, newStale(resource, live, Pruned))
			}
		}
	}
	return applied, nil
}

// rbacByName is for a user who may not list: it tries the names of each scope wherever the live controllers reach.
func (r *run) rbacByName(ctx context.Context, resource kube.Resource, controllers []*step) (*metav1.PartialObjectMetadataList, error) {
	list := new(metav1.PartialObjectMetadataList)
	for _, s := range controllers {
		namespaces := []string{""}
		if resource.Namespaced {
			reached, _ := scope.Parse(s.Live.Annotations[scope.Annotation]) // None, unless it is confined.
			namespaces = slices.Concat(reached, []string{s.id.Namespace})
		}
		for _, namespace := range namespaces {
			for _, name := range []string{rolloutsName, rolloutsName + "-" + s.id.Namespace, scope.RoleName(s.id)} {
				live, err := r.client.GetMetadata(ctx, resource, namespace, name)
				if err != nil && !apierrors.IsForbidden(err) {
					return nil, err
				} else if live != nil {
					list.Items = append(list.Items, *live)
				}
			}
		}
	}
	return list, nil
}
