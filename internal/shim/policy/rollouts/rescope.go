package rollouts

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/record"
	scopepolicy "precast.dev/precast/internal/shim/policy/scope"
)

func liveControllerSteps(c *apply.ChangeSet) []*apply.Step {
	return apply.Where(controllerSteps(c), func(s *apply.Step) bool { return s.Live != nil })
}

// rbacOfOtherScopes finds the roles and bindings of the scope that an install had before.
func rbacOfOtherScopes(c *apply.ChangeSet) (stale []*apply.Removal) {
	controllers := liveControllerSteps(c)
	if len(controllers) == 0 {
		return nil
	}
	applied := appliedRBAC(c, controllers)
	for _, s := range controllers {
		install := installOf(s.Body())
		unfit := apply.Where(applied, func(r *apply.Removal) bool {
			return r.Traits.FailureGroup == s.Traits.FailureGroup && !fitsScope(r.ID, install)
		})
		// The ControllerScope of another Deployment in the namespace is in the same failure group, but binds another account.
		isOwn := map[string]bool{}
		for _, r := range unfit {
			isOwn[r.Source] = isOwn[r.Source] || !scopepolicy.IsSource(r.Source) || strings.HasSuffix(r.Kind, "Binding") && mustBind(c, r.ID, s)
		}
		stale = append(stale, apply.Where(unfit, func(r *apply.Removal) bool { return isOwn[r.Source] })...)
	}
	return stale
}

// binds reports whether a live binding has a controller's ServiceAccount as a subject.
func binds(c *apply.ChangeSet, binding object.ID, controller *apply.Step) (isSubject bool, forbidden error) {
	found, forbidden := apply.Ask(c, apply.Fetch{ID: binding, Version: "v1"})
	return len(found) > 0 && scopepolicy.AccountOf(controller).IsSubjectOf(found[0]), forbidden
}

func mustBind(c *apply.ChangeSet, binding object.ID, controller *apply.Step) bool {
	isSubject, forbidden := binds(c, binding, controller)
	c.Abort(forbidden)
	return isSubject
}

// fitsScope reports whether an install of that scope can have a role or binding, be it in the stream or not.
func fitsScope(id object.ID, install rollouts.Manager) bool {
	switch {
	case isAggregateRole(id):
		return true
	case install.NamespaceScoped:
		return id.Name == rollouts.Name && id.Namespace == install.Namespace
	case !install.IsConfined():
		return id.Name == rollouts.Name && id.Namespace == ""
	}
	return id.Name != rollouts.Name && (id.Namespace == "" || slices.Contains(install.Namespaces, id.Namespace))
}

// appliedRBAC returns the roles and bindings that precast has applied, as far as this user may read them.
// Those of other sets count too, since an install may change its set and its scope at once.
func appliedRBAC(c *apply.ChangeSet, controllers []*apply.Step) (applied []*apply.Removal) {
	staysInSet := c.Record != nil && !slices.ContainsFunc(controllers, func(s *apply.Step) bool { return s.Live.Labels[record.PartOfLabel] != c.Record.ID })
	collect := func(query apply.Find) (forbidden error) {
		found, forbidden := apply.Ask(c, query)
		for _, live := range found.Items {
			if record.IsGenerated(&live) && live.DeletionTimestamp == nil {
				applied = append(applied, apply.NewRemoval(found.Resource, &live))
			}
		}
		return forbidden
	}
	for _, kind := range []string{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"} {
		all := apply.Find{ID: object.ID{Group: rbacv1.GroupName, Kind: kind}, Version: "v1"}
		if staysInSet && !strings.HasPrefix(kind, "Cluster") { // There may be many thousands.
			all.Labels = record.PartOfLabel + "=" + c.Record.ID
		}
		if collect(all) != nil {
			for _, id := range likelyRBAC(kind, controllers) {
				_ = collect(apply.Find{ID: id, Version: "v1"}) // What the user may not read, it may not delete either.
			}
		}
	}
	return applied
}

// likelyRBAC is for a user who may not list: it returns the names of each scope, wherever the live controllers reach.
func likelyRBAC(kind string, controllers []*apply.Step) (ids []object.ID) {
	for _, s := range controllers {
		namespaces := []string{""}
		if !strings.HasPrefix(kind, "Cluster") {
			reached, _ := scope.Parse(s.Live.Annotations[scope.Annotation]) // None, unless it is confined.
			namespaces = slices.Concat(reached, []string{s.Namespace})
		}
		for _, namespace := range namespaces {
			for _, name := range []string{rollouts.Name, rollouts.Name + "-" + s.Namespace, scope.RoleName(s.ID)} {
				ids = append(ids, object.ID{Group: rbacv1.GroupName, Kind: kind, Namespace: namespace, Name: name})
			}
		}
	}
	return ids
}

// auditOldBinding warns of the cluster-wide binding that a namespace-scoped install had under another tool.
func auditOldBinding(c *apply.ChangeSet) {
	id := object.ID{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding", Name: rollouts.Name}
	for _, s := range liveControllerSteps(c) {
		if c.Verb == apply.VerbApply && installOf(s.Body()).NamespaceScoped && !c.Deletes(id) {
			if isSubject, _ := binds(c, id, s); isSubject { // A user of one namespace often may not look beyond it.
				c.Warn("%s still gives the namespace-scoped %s its cluster-wide rights: delete it", id, s.ID)
			}
		}
	}
}
