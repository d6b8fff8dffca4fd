package apply

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

func namespaceID(name string) object.ID { return object.ID{Kind: "Namespace", Name: name} }

// namespaceProblem says why nothing can be created in a namespace. One that may not be read is assumed to exist.
func (c *ChangeSet) namespaceProblem(name string) string {
	switch found, forbidden := Ask(c, Find{ID: namespaceID(name)}); {
	case forbidden != nil:
	case found.One() == nil && c.Step(namespaceID(name)) == nil:
		return fmt.Sprintf("the namespace %s does not exist: create it, or add it to the inputs", name)
	case found.One() != nil && found.One().DeletionTimestamp != nil:
		return fmt.Sprintf("the namespace %s is being deleted", name)
	}
	return ""
}

func (c *ChangeSet) checkRecord() {
	if c.Record != nil && c.Record.Live == nil {
		if problem := c.namespaceProblem(c.Record.Name.Namespace); problem != "" {
			c.Abort(fmt.Errorf("the set's record cannot be written, since %s; nothing was written", problem))
		}
	}
}

// checkPrerequisites refuses the steps that lack a CRD or a namespace.
func (c *ChangeSet) checkPrerequisites() {
	for _, s := range c.Steps {
		if !s.isServed() && !s.awaitsCRD {
			s.Refuse("the cluster does not serve %s of %s: install its CRD", s.Kind, s.APIVersion)
		} else if s.Action == Created && s.Namespace != "" {
			if problem := c.namespaceProblem(s.Namespace); problem != "" {
				s.Refuse("%s", problem)
			}
		}
	}
}

// denied is the query whether the user lacks a right. An empty namespace or name asks about all.
type denied struct {
	verb            string
	resource        kube.Resource
	namespace, name string
}

func (q denied) Read(ctx context.Context, client *kube.Client) (bool, error) {
	allowed, err := client.May(ctx, q.verb, q.resource, q.namespace, q.name)
	if err != nil {
		return false, fmt.Errorf("asking about the right to %s %s: %w", q.verb, q.resource.GroupResource(), err)
	}
	return !allowed, nil
}

// require refuses an object if the user lacks a verb on it. It asks from the widest question to the narrowest,
// so an administrator's fleet costs a few requests.
func (c *ChangeSet) require(o *Outcome, resource kube.Resource, id object.ID, verbs ...string) {
	isAllowed := func(q denied) bool {
		isDenied, forbidden := Ask(c, q)
		c.Abort(forbidden)
		return !isDenied
	}
	for _, verb := range verbs {
		if !slices.ContainsFunc([]denied{{verb, resource, "", ""}, {verb, resource, id.Namespace, ""}, {verb, resource, id.Namespace, id.Name}}, isAllowed) {
			place := ""
			if id.Namespace != "" {
				place = " in the namespace " + id.Namespace
			}
			o.Refuse("this user may not %s %s%s: grant it", verb, resource.GroupResource(), place)
			return
		}
	}
}

var verbsByAction = map[Action][]string{Created: {"patch", "create"}, Updated: {"patch"}, Restarted: {"patch"}, Replaced: {"patch", "create", "delete"}}

func (c *ChangeSet) checkRights() {
	for _, s := range Where(c.Steps, (*Step).isServed) {
		if p := s.Diff.Preview; p != nil && apierrors.IsForbidden(p.Err) {
			c.require(&s.Outcome, s.Resource, s.ID, "patch")
		} else {
			c.require(&s.Outcome, s.Resource, s.ID, verbsByAction[s.Action]...)
		}
	}
	for _, r := range c.Deletions() {
		c.require(&r.Outcome, r.Resource, r.ID, "delete")
	}
}

// rehearsal is the query for the server's refusal of an apply, which is nil if a dry run succeeds.
type rehearsal struct {
	*Located
	force bool
}

func (q rehearsal) Read(ctx context.Context, client *kube.Client) (refusal, err error) {
	_, refusal = q.dryApply(ctx, client, q.Diff.Body, q.force)
	return refusal, ctx.Err()
}

// rehearse has the server try what it has not previewed: everything in a dry run, and otherwise
// roles and bindings, since only the server knows whether one grants more than its author has.
func (c *ChangeSet) rehearse() {
	for _, s := range c.Steps {
		var refusal error
		isRBAC, namespace := s.Group == rbacv1.GroupName, c.Step(namespaceID(s.Namespace))
		switch p := s.Diff.Preview; {
		case p != nil && p.Immutable == "" && s.Reason != report.Refused:
			refusal = p.Err
		case p == nil && s.Action.IsWrite() && s.Reason != report.Shared && (c.DryRun || isRBAC) && s.isServed() && (namespace == nil || namespace.Live != nil):
			if refusal, _ = Ask(c, rehearsal{s.Located, c.ForceConflicts}); refusal != nil && !lacksRole(s.ID, refusal) {
				c.rejectDryRun(s, refusal)
			}
		}
		if isRBAC && apierrors.IsForbidden(refusal) {
			s.Refuse("the shim must hold every right that a role grants, or escalate and bind on it: %v", refusal)
		}
	}
}

// lacksRole reports whether a dry run failed only because a binding's role is not there yet.
func lacksRole(id object.ID, refusal error) bool {
	return isBinding(id) && apierrors.IsNotFound(refusal)
}

// checkRefusals ends the run, or under Isolate holds back the failure group of each refused object.
func (c *ChangeSet) checkRefusals() {
	refused := Where(c.Steps, func(s *Step) bool { return s.Reason == report.Refused })
	if count := len(refused) + len(Where(c.Removals, func(r *Removal) bool { return r.Reason == report.Refused })); count > 0 && !c.Isolate {
		c.Abort(fmt.Errorf("%s cannot be applied; nothing was written", finding.Plural(count, "object")))
		return
	}
	culprits := map[string]*Step{}
	for _, s := range refused {
		culprits[s.Traits.FailureGroup] = s
	}
	for _, s := range c.Steps {
		if culprit := culprits[s.Traits.FailureGroup]; culprit != nil && s.Source != "" && s.Pending() {
			s.Fail("held back with %s: %s", culprit.ID, culprit.Message)
		}
	}
}
