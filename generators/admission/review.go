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
	object *generate.Object
	user   plugin.UserInfo
	// isThorough is for a check, which goes on after a denial and wants each violation apart.
	isThorough bool
	// ran has the entry of each call.
	ran   []int
	edits []generate.Step
	// ops are the operations of all edits.
	ops     []plugin.PatchOperation
	remarks []remark
}

// reviewAll replaces each generated object that a plugin edits, and returns what the plugins had to say of those and of the inputs.
func reviewAll(ctx context.Context, policies []*policy, generated, inputs []*generate.Object) finding.List {
	all := parallel.Map(slices.Concat(generated, inputs), func(o *generate.Object) []*review {
		var reviews []*review
		for _, p := range policies {
			// The webhook exempts its own install too, and only a webhook has a say in an input.
			if o.Source != p.source && (!o.IsInput() || p.isSentToWebhook(o)) {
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
			if len(r.edits) > 0 && !r.object.IsInput() {
				generated[i] = r.edited(generated[i])
			}
		}
	}
	var findings finding.List
	for _, p := range policies {
		findings.Add(p.fold(remarks[p])...)
	}
	return findings
}

// editAll makes the edits of reviewAll, and leaves the verdicts to Judge. An object that is refused stays as it was, so that Judge refuses it too.
func editAll(ctx context.Context, policies []*policy, generated []*generate.Object) {
	copy(generated, parallel.Map(generated, func(o *generate.Object) *generate.Object {
		edited := o
		for _, p := range policies {
			r := &review{policy: p, object: o}
			if o.Source != p.source && !r.mutate(ctx, edited.Build()) {
				return o
			}
			if len(r.edits) > 0 {
				edited = r.edited(edited)
			}
		}
		return edited
	}))
}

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
		if r.mutate(ctx, current) || r.isThorough {
			allowed = append(allowed, r)
		}
		if len(r.edits) > 0 {
			current = r.edits[len(r.edits)-1].Node
		}
	}
	if !o.IsInput() && !o.Predicted {
		current = o.Mark(current)
	}
	for _, r := range allowed {
		r.takeVerdict(current, r.run(ctx, chain.Validating, current))
	}
}

// mutate reports whether the object was allowed.
func (r *review) mutate(ctx context.Context, n *node.Node) bool {
	verdict := r.run(ctx, chain.Mutating, n)
	isSound := r.takeEdits(n, verdict.Steps)
	if isSound || r.isThorough {
		r.takeVerdict(n, verdict)
	}
	return isSound && verdict.Allowed
}

func (r *review) run(ctx context.Context, scope chain.Scope, n *node.Node) chain.Verdict {
	request := r.request(n)
	if scope == chain.Validating {
		request.Scope, request.Endpoint = scope, validatePath
	}
	if r.isThorough {
		return r.chain.ReviewAll(ctx, request)
	}
	return r.chain.Review(ctx, request)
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
	return chain.Request{Scope: chain.Mutating, Endpoint: mutatePath, Cluster: o.Target, Generated: !o.IsInput(), Tree: n, Request: plugin.Request{
		Operation: "CREATE", Group: o.Group, Version: apiVersion[strings.Index(apiVersion, "/")+1:], Kind: o.Kind, Resource: name,
		Namespace: namespaceOf(o), Name: o.Name, User: r.user,
	}}
}

// takeEdits records each edit as a step of the object's history, and reports whether all are sound.
func (r *review) takeEdits(built *node.Node, steps []chain.Step) bool {
	current := built
	for _, step := range steps {
		if step.Edited == nil || step.DryRun {
			continue
		}
		edited, err := step.Edited()
		if err == nil {
			err = identity.Check(built, edited, r.object.IdentityLabels)
		}
		if err != nil {
			r.remark(chain.AdmissionChangedIdentity, step.Index, err.Error(), nil)
			return false
		}
		if node.Equal(current, edited) {
			continue
		}
		current = rebased(current, edited)
		if r.object.Predicted && !r.isSentToWebhook(r.object) {
			r.remark(chain.AdmissionEditNotApplied, step.Index, "Sveltos builds the object, and no webhook of this policy sees it", nil)
			continue
		}
		cause := generate.Cause{Kind: generate.ByPlugin, Name: r.entryName(step.Index), Place: r.entryAt(step.Index)}
		r.edits, r.ops = append(r.edits, generate.Step{Cause: cause, Node: current}), append(r.ops, step.Patch...)
	}
	return true
}

// takeVerdict records denials and failures. In a thorough review it returns n with the edits, even those beside a denial.
func (r *review) takeVerdict(n *node.Node, verdict chain.Verdict) *node.Node {
	for _, step := range verdict.Steps {
		r.ran = append(r.ran, step.Index)
		switch {
		case step.Denies:
			r.denial(chain.AdmissionDenied, step, n)
		case step.Failed:
			r.remark(chain.AdmissionPluginFailed, step.Index, strings.TrimPrefix(step.Message, chain.FailedPrefix), nil)
		case !step.Allowed && step.DryRun:
			r.denial(chain.AdmissionWouldDeny, step, n)
		case step.Edited != nil && r.isThorough:
			n, _ = step.Edited() // A patch that leaves no object fails its step.
		}
	}
	return n
}

// denial records a plugin's denial of the tree that it saw.
func (r *review) denial(code finding.Rule, step chain.Step, seen *node.Node) {
	if !r.isThorough || len(step.Violations) == 0 {
		r.remark(code, step.Index, step.Message, nil)
		return
	}
	for _, v := range step.Violations {
		r.remark(code, step.Index, v.Message, byName(seen, v.Path))
	}
}

// remark drops repeats, since a plugin may run in both phases. A render keeps one remark of a code for each plugin.
func (r *review) remark(code finding.Rule, entry int, reason string, field node.Path) {
	about := topic{code, entry, r.object.Kind}
	if !slices.ContainsFunc(r.remarks, func(other remark) bool {
		return other.topic == about && (!r.isThorough || other.reason == reason && slices.Equal(other.field, field))
	}) {
		r.remarks = append(r.remarks, remark{about, r.object, reason, field})
	}
}
