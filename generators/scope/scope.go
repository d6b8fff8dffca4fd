// Package scope confines the controllers that ControllerScopes name to a list of namespaces. It replaces their
// cluster-wide RBAC with Roles, and adds a proxy sidecar that merges lists and watches from those namespaces.
package scope

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
	"precast.dev/precast/schemas"
)

// Transformer applies every ControllerScope to what was generated and to the inputs.
type Transformer struct{}

// Transform returns the output with each named controller confined.
func (Transformer) Transform(in *generate.Inputs, out generate.Output) generate.Output {
	scopes, findings := scope.Read(in.Objects)
	generatorsFailed := out.Findings.Failed()
	out.Findings = slices.Concat(out.Findings, findings)
	if len(scopes) == 0 {
		return out
	}
	image, findings := shimimage.Resolve(in)
	w := newWorld(in, out)
	w.report(findings...)
	for _, s := range scopes {
		switch deployment := w.byID[s.Deployment]; {
		case deployment == nil && generatorsFailed && isGeneratedByManager(in, s): // The manager's own error is the cause.
		case deployment == nil:
			w.report(notFound(w, s))
		case deployment.generated != nil && deployment.generated.Operator != "":
			w.report(finding.New(scope.SidecarConflict, finding.At(s.Object, "spec", "deployment"),
				"%s is an agent, whose rights %s manages", deployment.ID, deployment.generated.Operator).WithFix("remove the ControllerScope"))
		default:
			c := controller{Scope: s, world: w, deployment: deployment}
			c.checkAccount()
			c.checkPod()
			c.moveRights()
			if !findings.Failed() {
				c.addSidecar(image)
			}
		}
	}
	return w.out
}

func isGeneratedByManager(in *generate.Inputs, s scope.Scope) bool {
	return s.Deployment.Name == rollouts.Name && slices.ContainsFunc(in.Objects, func(o *object.Object) bool {
		return isManager(o.ID) && o.Namespace == s.Deployment.Namespace
	})
}

func notFound(w *world, s scope.Scope) finding.Finding {
	missing := finding.New(scope.ScopedDeploymentNotFound, finding.At(s.Object, "spec", "deployment"),
		"%s is neither generated nor among the inputs", s.Deployment)
	var neighbours []string
	for _, other := range w.ofKind("apps", "Deployment") {
		switch {
		case other.Namespace == s.Deployment.Namespace:
			neighbours = append(neighbours, other.Name)
		case other.Name == s.Deployment.Name:
			missing = missing.WithFix("there is %s: give it and the ControllerScope the same metadata.namespace", other.ID)
		}
	}
	if closest := text.Closest(s.Deployment.Name, neighbours); closest != "" {
		return missing.WithFix("did you mean %s?", closest)
	}
	return missing
}

// controller is a Deployment and the scope that confines it.
type controller struct {
	scope.Scope
	*world
	deployment *resource
}

func (c controller) cause(field ...string) generate.Cause {
	place := finding.At(c.Object, node.Path{"spec"}.Child(field...)...)
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

// at returns the location of a field of an input. A generated object has no file, so the ControllerScope's spec.deployment is used.
func (c controller) at(r *resource, path ...string) finding.Place {
	if r.input != nil {
		return finding.At(r.input, path...)
	}
	return finding.At(c.Object, "spec", "deployment")
}

// source returns the input that the new roles and bindings are generated for. For a generated Deployment it is
// that Deployment's source, so that its RBAC is held back and pruned together with it.
func (c controller) source() *object.Object {
	if c.deployment.generated != nil {
		return c.deployment.generated.Source
	}
	return c.Object
}

func (c controller) account() object.ID { return accountOf(c.deployment) }

func accountOf(r *resource) object.ID {
	pod := node.Get(r.tree(), kinds.PodSpecPath(r.ID)...)
	name := cmp.Or(node.Text(pod, "serviceAccountName"), node.Text(pod, "serviceAccount"), "default")
	return object.ID{Kind: "ServiceAccount", Namespace: r.Namespace, Name: name}
}

func (c controller) checkAccount() {
	account := c.account()
	var others []string
	for _, r := range c.workloads[account.Namespace] {
		if r == c.deployment {
			continue
		}
		// An export may hold the controller's own ReplicaSets and pods.
		isOwned := (r.Kind == "ReplicaSet" || r.Kind == "Pod") && node.Get(r.tree(), "metadata", "ownerReferences", "0") != nil
		hasPod := node.Get(r.tree(), kinds.PodSpecPath(r.ID)...) != nil
		if hasPod && !isOwned && accountOf(r) == account {
			others = append(others, r.String())
		}
	}
	if len(others) > 0 {
		c.report(finding.New(scope.ServiceAccountShared, finding.At(c.Object, "spec", "deployment"),
			"%s is also used by %s, which would lose its cluster-wide rights and get no proxy", account, finding.Enumerate(others)))
	}
}

func isManager(id object.ID) bool {
	return id.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) || id.Is(schemas.RolloutsGroup, schemas.KindRolloutsManager)
}
