// Package rollouts holds what the shim must know of Argo Rollouts: which installs may run
// beside each other, which roles they share, and which rights must not outlast a change of scope.
package rollouts

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// Policy holds the applier's rules for Argo Rollouts.
var Policy = apply.Policy{
	Sharing: sharing, Amended: amended, Stale: rbacOfOtherScopes, Protect: keepAggregateRoles,
	Check: checkInstalls, NotInEffect: lacksCRDs, Audit: auditOldBinding,
}

func isAggregateRole(id object.ID) bool {
	return id.Is(rbacv1.GroupName, "ClusterRole") && strings.HasPrefix(id.Name, rollouts.Name+"-aggregate-to-")
}

func sharing(id object.ID, _ string) apply.Sharing {
	if isAggregateRole(id) {
		return apply.FirstOwner
	}
	return apply.Exclusive
}

// controllerSteps returns the Deployment of each install in the stream.
func controllerSteps(c *apply.ChangeSet) []*apply.Step { return apply.Where(c.Steps, isController) }

func isController(s *apply.Step) bool {
	return s.Is("apps", "Deployment") && s.Name == rollouts.Name && strings.HasPrefix(s.Source, "Rollout")
}

func installOf(b kube.Body) rollouts.Manager { return rollouts.Read(object.New(node.From(b))) }

var (
	allControllers = apply.Fetch{ID: object.ID{Group: "apps", Kind: "Deployment"}, Version: "v1", Fields: "metadata.name=" + rollouts.Name}
	allManagers    = apply.Fetch{ID: object.ID{Group: schemas.RolloutsGroup, Kind: schemas.KindRolloutManager}}
)

// remainingInstalls returns the live installs that this run leaves in the cluster.
func remainingInstalls(c *apply.ChangeSet, query apply.Fetch) (installs []rollouts.Manager, forbidden error) {
	found, forbidden := apply.Ask(c, query)
	for _, live := range found {
		if install := installOf(live); live.Get("metadata", "deletionTimestamp") == nil && !c.Deletes(install.ID) {
			installs = append(installs, install)
		}
	}
	return installs, forbidden
}

func keepAggregateRoles(c *apply.ChangeSet) {
	for _, r := range apply.Where(c.Deletions(), func(r *apply.Removal) bool { return isAggregateRole(r.ID) }) {
		if installs, forbidden := remainingInstalls(c, allControllers); forbidden != nil {
			r.Keep("other Rollouts installs may need it, and this user cannot list them")
		} else if len(installs) > 0 {
			r.Keep("the Rollouts install in %s needs it", installs[0].Namespace)
		}
	}
}

// checkInstalls holds the stream's installs against the scope rules, together with those that will stay in the cluster.
func checkInstalls(c *apply.ChangeSet) {
	controllers, queries := controllerSteps(c), []apply.Fetch{allControllers, allManagers}
	if len(controllers) == 0 {
		return
	} else if c.Isolate {
		queries = queries[:1] // precast-shim run has checked the managers itself.
	}
	// One entry speaks for each namespace: the stream's, or else the running controller, or else a manager.
	var all []rollouts.Manager
	for _, s := range controllers {
		all = append(all, installOf(s.Body()))
	}
	for _, query := range queries {
		others, forbidden := remainingInstalls(c, query)
		if forbidden != nil {
			c.Warn("the Rollouts scope rules were not checked against the whole cluster: %v", forbidden)
		}
		for _, other := range others {
			if !slices.ContainsFunc(all, func(m rollouts.Manager) bool { return m.Namespace == other.Namespace }) {
				all = append(all, other)
			}
		}
	}
	violations := rollouts.Check(all, schemas.RolloutsSettings{})
	for _, other := range apply.Where(all[len(controllers):], func(m rollouts.Manager) bool { return m.Unreadable != nil }) {
		c.Warn("the Rollouts scope rules were not checked in full: %s", violations[other.ID][0].Message)
	}
	for _, s := range controllers {
		if found := violations[s.ID]; len(found) > 0 {
			s.Refuse("%s: %s; %s", found[0].Rule.Code, found[0].Message, found[0].Fix)
		}
	}
	warnOfMissingCRDs(c, controllers)
}
