package admission

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/fn/plugin"
	chain "precast.dev/precast/internal/admission"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/identity"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/parallel"
)

// review is one object's way through the chain.
type review struct {
	*policy
	object  *generate.Object
	edits   []generate.Step
	remarks []remark
}

// reviewAll replaces each object that a plugin edits, and returns what the plugins had to say.
func (p *policy) reviewAll(ctx context.Context, objects []*generate.Object) finding.List {
	reviews := parallel.Map(objects, func(o *generate.Object) *review {
		r := &review{policy: p, object: o}
		if o.Source != p.source { // The webhook exempts its own install too.
			r.run(ctx)
		}
		return r
	})
	var remarks []remark
	for i, r := range reviews {
		remarks = append(remarks, r.remarks...)
		if len(r.edits) > 0 && !r.object.Predicted {
			objects[i] = withSteps(r.object, r.edits)
		}
	}
	return p.fold(remarks)
}

// run does as an API server does: first the edits, and then the verdict on their result.
func (r *review) run(ctx context.Context) {
	built := r.object.Build()
	request := r.request(built)
	verdict := r.chain.Review(ctx, request)
	if !r.takeEdits(built, verdict.Steps) || !r.takeVerdict(verdict) {
		return
	}
	// What Sveltos builds is edited only where the webhook runs.
	if len(r.edits) > 0 && (!r.object.Predicted || r.spec.Webhook != nil && r.object.Target == "") {
		request.Object = verdict.Object
	}
	request.Scope, request.Endpoint = chain.Validating, validatePath
	r.takeVerdict(r.chain.Review(ctx, request))
}

func (r *review) request(n *node.Node) chain.Request {
	o, apiVersion := r.object, node.Text(n, "apiVersion")
	name := plural(o.Kind)
	if i := slices.IndexFunc(r.resources, func(known resource) bool { return o.Is(known.group, known.kind) }); i >= 0 {
		name = r.resources[i].name
	}
	namespace := o.Namespace
	if o.Is("", "Namespace") {
		namespace = o.Name // As an API server has it.
	}
	return chain.Request{Scope: chain.Mutating, Endpoint: mutatePath, Request: plugin.Request{
		Operation: "CREATE", Group: o.Group, Version: apiVersion[strings.Index(apiVersion, "/")+1:], Kind: o.Kind, Resource: name,
		Namespace: namespace, Name: o.Name, Object: node.JSON(n),
	}}
}

// takeEdits records each edit as a step of the object's history, and reports whether all are sound.
func (r *review) takeEdits(built *node.Node, steps []chain.Step) bool {
	check := identity.CheckObject
	if r.object.Agent || r.object.Predicted {
		check = identity.CheckAgent
	}
	current := built
	for _, step := range steps {
		if step.Object == nil || step.DryRun {
			continue
		}
		edited, err := node.FromJSON(step.Object)
		if err == nil {
			err = check(built, edited)
		}
		if err != nil {
			r.remark(finding.AdmissionChangedIdentity, step.Index, err.Error())
			return false
		}
		if node.Equal(current, edited) {
			continue
		}
		current = rebased(current, edited)
		cause := generate.Cause{Kind: generate.ByPlugin, Name: r.entryName(step.Index), Place: r.entryAt(step.Index)}
		r.edits = append(r.edits, generate.Step{Cause: cause, Node: current})
		if r.object.Predicted {
			r.remark(finding.AdmissionEditNotApplied, step.Index, "Sveltos builds the object, so only the webhook can make the edit")
		}
	}
	return true
}

// takeVerdict records denials and failures, and reports whether the object was allowed.
func (r *review) takeVerdict(verdict chain.Verdict) bool {
	for i, step := range verdict.Steps {
		switch {
		case !verdict.Allowed && i == len(verdict.Steps)-1: // The first denial ends the run.
			r.remark(finding.AdmissionDenied, step.Index, step.Message)
		case step.Failed:
			r.remark(finding.AdmissionPluginFailed, step.Index, strings.TrimPrefix(step.Message, "the plugin failed: "))
		case !step.Allowed && step.DryRun:
			r.remark(finding.AdmissionWouldDeny, step.Index, step.Message)
		}
	}
	return verdict.Allowed
}

// remark keeps one remark of a code for each plugin, which may run in both phases.
func (r *review) remark(code finding.Code, entry int, reason string) {
	about := topic{code, entry, r.object.Kind}
	if !slices.ContainsFunc(r.remarks, func(other remark) bool { return other.topic == about }) {
		r.remarks = append(r.remarks, remark{about, r.object, reason})
	}
}
