package admission

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/base/parallel"
	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/identity"
)

// review is one object's way through one policy.
type review struct {
	*policy
	object  *generate.Object
	edits   []generate.Step
	remarks []remark
}

// reviewAll replaces each generated object that a plugin edits, and returns what the plugins had to say of those and of the inputs.
func reviewAll(ctx context.Context, policies []*policy, generated, inputs []*generate.Object) finding.List {
	all := parallel.Map(slices.Concat(generated, inputs), func(o *generate.Object) []*review {
		var reviews []*review
		for _, p := range policies {
			// The webhook exempts its own install too, and only a webhook has a say in an input.
			if o.Source != p.source && (!isInput(o) || p.isSentToWebhook(o)) {
				reviews = append(reviews, &review{policy: p, object: o})
			}
		}
		admit(ctx, o, reviews)
		return reviews
	})
	remarks := map[*policy][]remark{}
	for i, reviews := range all {
		for _, r := range reviews {
			remarks[r.policy] = append(remarks[r.policy], r.remarks...)
			if len(r.edits) > 0 && !isInput(r.object) {
				generated[i] = withSteps(generated[i], r.edits)
			}
		}
	}
	var findings finding.List
	for _, p := range policies {
		findings.Add(p.fold(remarks[p])...)
	}
	return findings
}

func isInput(o *generate.Object) bool { return o.ID == o.Source.ID }

// isSentToWebhook reports whether the object goes to a cluster and a namespace that the policy's webhook watches over.
func (p *policy) isSentToWebhook(o *generate.Object) bool {
	return p.spec.Webhook != nil && o.Target == "" && !p.exempts(namespaceOf(o))
}

func (p *policy) exempts(namespace string) bool {
	return namespace == p.namespace() || slices.Contains(p.spec.Webhook.ExemptNamespaces, namespace)
}

// admit does as an API server does: first the edits of every policy, and then the verdicts on their result.
func admit(ctx context.Context, o *generate.Object, reviews []*review) {
	if len(reviews) == 0 {
		return
	}
	current := o.Build()
	var allowed []*review
	for _, r := range reviews {
		if r.mutate(ctx, current) {
			allowed = append(allowed, r)
		}
		if len(r.edits) > 0 {
			current = r.edits[len(r.edits)-1].Node
		}
	}
	if !isInput(o) && !o.Predicted {
		current = o.Mark(current)
	}
	for _, r := range allowed {
		request := r.request(current)
		request.Scope, request.Endpoint = chain.Validating, validatePath
		r.takeVerdict(r.chain.Review(ctx, request))
	}
}

// mutate reports whether the object was allowed.
func (r *review) mutate(ctx context.Context, n *node.Node) bool {
	verdict := r.chain.Review(ctx, r.request(n))
	return r.takeEdits(n, verdict.Steps) && r.takeVerdict(verdict)
}

// namespaceOf returns a Namespace's own name, as an API server does.
func namespaceOf(o *generate.Object) string {
	if o.Is("", "Namespace") {
		return o.Name
	}
	return o.Namespace
}

func (r *review) request(n *node.Node) chain.Request {
	o, apiVersion := r.object, node.Text(n, "apiVersion")
	name := kinds.Plural(o.Kind)
	if i := slices.IndexFunc(r.resources, func(known resource) bool { return o.Is(known.Group, known.Kind) }); i >= 0 {
		name = r.resources[i].Name
	}
	return chain.Request{Scope: chain.Mutating, Endpoint: mutatePath, Cluster: o.Target, Request: plugin.Request{
		Operation: "CREATE", Group: o.Group, Version: apiVersion[strings.Index(apiVersion, "/")+1:], Kind: o.Kind, Resource: name,
		Namespace: namespaceOf(o), Name: o.Name, Object: node.JSON(n),
	}}
}

// takeEdits records each edit as a step of the object's history, and reports whether all are sound.
func (r *review) takeEdits(built *node.Node, steps []chain.Step) bool {
	current := built
	for _, step := range steps {
		if step.Object == nil || step.DryRun {
			continue
		}
		edited, err := node.FromJSON(step.Object)
		if err == nil {
			err = identity.Check(built, edited, r.object.IdentityLabels)
		}
		if err != nil {
			r.remark(chain.AdmissionChangedIdentity, step.Index, err.Error())
			return false
		}
		if node.Equal(current, edited) {
			continue
		}
		current = rebased(current, edited)
		if r.object.Predicted && !r.isSentToWebhook(r.object) {
			r.remark(chain.AdmissionEditNotApplied, step.Index, "Sveltos builds the object, and no webhook of this policy sees it")
			continue
		}
		cause := generate.Cause{Kind: generate.ByPlugin, Name: r.entryName(step.Index), Place: r.entryAt(step.Index)}
		r.edits = append(r.edits, generate.Step{Cause: cause, Node: current})
	}
	return true
}

// takeVerdict records denials and failures, and reports whether the object was allowed.
func (r *review) takeVerdict(verdict chain.Verdict) bool {
	for i, step := range verdict.Steps {
		switch {
		case !verdict.Allowed && i == len(verdict.Steps)-1: // The first denial ends the run.
			r.remark(chain.AdmissionDenied, step.Index, step.Message)
		case step.Failed:
			r.remark(chain.AdmissionPluginFailed, step.Index, strings.TrimPrefix(step.Message, chain.FailedPrefix))
		case !step.Allowed && step.DryRun:
			r.remark(chain.AdmissionWouldDeny, step.Index, step.Message)
		}
	}
	return verdict.Allowed
}

// remark keeps one remark of a code for each plugin, which may run in both phases.
func (r *review) remark(code finding.Rule, entry int, reason string) {
	about := topic{code, entry, r.object.Kind}
	if !slices.ContainsFunc(r.remarks, func(other remark) bool { return other.topic == about }) {
		r.remarks = append(r.remarks, remark{about, r.object, reason})
	}
}
