// Package scope keeps a confined controller's rights in place, and reports those that reach beyond its namespaces.
package scope

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// Policy holds the applier's rules for ControllerScopes.
var Policy = apply.Policy{Protect: keepRoles, Check: revokeOnceReady, Audit: auditGrants}

// IsSource reports whether a precast.dev/source names a ControllerScope.
func IsSource(source string) bool { return strings.HasPrefix(source, schemas.KindControllerScope+"/") }

func isConfined(s *apply.Step) bool {
	return s.Is("apps", "Deployment") && s.Annotation(scope.Annotation) != ""
}

// keepRoles keeps a delete from taking all rights from a confined Deployment that is an input, and so stays.
func keepRoles(c *apply.ChangeSet) {
	for _, s := range apply.Where(c.Steps, isConfined) {
		if c.Verb != apply.VerbDelete || s.Source != "" || s.Live == nil || s.Live.Annotations[scope.Annotation] == "" {
			continue
		}
		for _, r := range c.Deletions() {
			if IsSource(r.Source) && r.Traits.FailureGroup == generate.NamespaceGroup(s.Namespace) {
				r.Keep("%s stays, and has no other rights; apply without the ControllerScope first", s.ID)
			}
		}
	}
}

// revokeOnceReady lets a live controller keep its old rights until its confined pod is ready. The old pod needs them for as long as it runs.
func revokeOnceReady(c *apply.ChangeSet) {
	for _, s := range apply.Where(c.Steps, func(s *apply.Step) bool { return isConfined(s) && s.Live != nil }) {
		for _, r := range c.Deletions() {
			if r.Group == rbacv1.GroupName && r.Traits.FailureGroup == generate.NamespaceGroup(s.Namespace) {
				r.Requires = requiring(r.Requires, s)
			}
		}
		for _, binding := range apply.Where(c.Steps, func(binding *apply.Step) bool { return revokes(c, binding, s) }) {
			binding.Requires = requiring(binding.Requires, s)
		}
	}
}

func requiring(p *apply.Prerequisite, controller *apply.Step) *apply.Prerequisite {
	if p == nil {
		p = &apply.Prerequisite{Why: "the controller's old pod still needs these rights"}
	}
	p.Workloads = append(p.Workloads, controller)
	return p
}

// revokes reports whether a step takes a controller's account out of a live binding.
func revokes(c *apply.ChangeSet, binding, controller *apply.Step) bool {
	if binding.Group != rbacv1.GroupName || !strings.HasSuffix(binding.Kind, "Binding") || binding.Live == nil || !binding.Pending() {
		return false
	}
	account := AccountOf(controller)
	if account.IsSubjectOf(binding.Body()) {
		return false
	}
	live, _ := apply.Ask(c, apply.Fetch{ID: binding.ID, Version: "v1"}) // The snapshot has read it already, so that is allowed.
	return slices.ContainsFunc(live, account.IsSubjectOf)
}

// Account is a ServiceAccount.
type Account struct{ namespace, name string }

// AccountOf returns the ServiceAccount that a Deployment runs as.
func AccountOf(deployment *apply.Step) Account {
	b := deployment.Body()
	pod := func(field string) string { return b.Text("spec", "template", "spec", field) }
	return Account{deployment.Namespace, cmp.Or(pod("serviceAccountName"), pod("serviceAccount"), "default")}
}

// IsSubjectOf does not count the groups that hold every account, which Kubernetes itself binds.
func (a Account) IsSubjectOf(binding kube.Body) bool {
	subjects, _ := binding["subjects"].([]any)
	return slices.ContainsFunc(subjects, func(entry any) bool {
		subject, _ := entry.(map[string]any)
		kind, name := subject["kind"], subject["name"]
		return kind == rbacv1.ServiceAccountKind && name == a.name && subject["namespace"] == a.namespace ||
			kind == rbacv1.UserKind && name == "system:serviceaccount:"+a.namespace+":"+a.name ||
			kind == rbacv1.GroupKind && name == "system:serviceaccounts:"+a.namespace
	})
}

// auditGrants reports the live ClusterRoleBindings that let a confined controller out of its namespaces.
func auditGrants(c *apply.ChangeSet) {
	for _, s := range apply.Where(c.Steps, isConfined) {
		id := object.ID{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}
		bindings, forbidden := apply.Ask(c, apply.Fetch{ID: id, Version: "v1"})
		if forbidden != nil {
			c.Warn("confined controllers were not checked for cluster-wide rights: %v", forbidden)
		}
		var names []string
		account := AccountOf(s)
		for _, binding := range apply.Where(bindings, account.IsSubjectOf) {
			id.Name = binding.Text("metadata", "name")
			rendered, advice := c.Step(id), "remove the subject, or the binding"
			switch {
			case rendered != nil && account.IsSubjectOf(rendered.Body()):
				continue
			case c.DryRun && (c.Deletes(id) || rendered != nil && rendered.Pending()):
				advice = "applying the stream revokes it"
			case isHeldBack(c, id):
				advice = "apply revokes it once the Deployment is ready"
			}
			c.Warn("%s still grants the ClusterRole %s to the ServiceAccount %s/%s of the confined %s: %s",
				id, binding.Text("roleRef", "name"), account.namespace, account.name, s.ID, advice)
			names = append(names, id.Name)
		}
		if len(names) > 0 && c.Verb == apply.VerbStatus && !s.Action.IsFailure() {
			s.Action, s.Message = report.NotReady, "it is not confined while it is bound by the ClusterRoleBinding "+finding.Enumerate(names)
		}
	}
}

func isHeldBack(c *apply.ChangeSet, binding object.ID) bool {
	if s := c.Step(binding); s != nil {
		return s.Requires != nil && !s.Done
	}
	return slices.ContainsFunc(c.Removals, func(r *apply.Removal) bool { return r.ID == binding && r.Requires != nil })
}
