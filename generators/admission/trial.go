package admission

import (
	"cmp"
	"context"
	"slices"

	"precast.dev/precast/fn/plugin"
	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/apidefault"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// trial is one object's way through all policies in a check.
type trial struct {
	// subject is the object as it was given, and placed the same in the namespace that it ends up in.
	subject, placed *generate.Object
	// written is the tree that the paths of violations lead into.
	written *node.Node
	// policies judge the object, and exemptFrom would but for its namespace.
	policies, exemptFrom []*policy
	ran                  []entryOf
	violations           []violation
}

// entryOf is one plugin of one policy.
type entryOf struct {
	policy *policy
	entry  int
}

func (j *judge) try(ctx context.Context, o *generate.Object) *trial {
	t := &trial{subject: o, placed: j.placed(o), written: o.Build()}
	for _, p := range j.policies {
		switch {
		case o.Source.ID == p.source.ID || o.IsInput() && o.Source.Annotation(object.SourceAnnotation) == p.source.String():
			// The webhook exempts its own install.
		case o.IsInput() && p.spec.Webhook != nil && p.exempts(namespaceOf(t.placed)):
			t.exemptFrom = append(t.exemptFrom, p)
		default:
			t.policies = append(t.policies, p)
		}
	}
	t.asRendered(ctx)
	isLive := o.IsInput() && o.Source.IsLive()
	admitted := t.asCreated(ctx, t.placed, j.sent(t, isLive), plugin.UserInfo{}, !isLive)
	if job := jobOf(t.placed.ID, admitted); job != nil {
		made := &generate.Object{ID: object.New(job).ID, Source: o.Source, Traits: o.Traits}
		t.asCreated(ctx, made, apidefault.Apply(job), chain.ControllerUser(cronJobs.account), true)
	}
	if pod := podOf(t.placed.ID, admitted); pod != nil {
		made := &generate.Object{ID: object.New(pod).ID, Source: o.Source, Traits: o.Traits}
		t.asCreated(ctx, made, j.newPod(pod, o.Target), chain.ControllerUser(podMakers[o.Kind].account), true)
	}
	t.written = nil // A fleet's trees are never all in memory.
	return t
}

// sent returns the object as the first webhook would get it. A live one keeps its status, for an audit to look at.
func (j *judge) sent(t *trial, isLive bool) *node.Node {
	if isLive {
		return node.Without(t.written, "metadata", "managedFields")
	}
	n := node.Without(object.Desired(t.written), "metadata", "namespace")
	if t.placed.Namespace != "" {
		n = node.With(n, node.String(t.placed.Namespace), "metadata", "namespace")
	}
	if t.placed.Name != t.subject.Name {
		n = node.With(n, node.String(t.placed.Name), "metadata", "name")
	}
	if !t.subject.IsInput() && !t.subject.Predicted {
		n = t.subject.Mark(n)
	}
	if t.subject.Is("", "Pod") {
		return j.newPod(n, t.subject.Target)
	}
	return apidefault.Apply(n)
}

func (j *judge) newPod(n *node.Node, cluster string) *node.Node {
	n = apidefault.Apply(n)
	name := cmp.Or(node.Text(n, "spec", "serviceAccountName"), "default")
	account := object.ID{Kind: "ServiceAccount", Namespace: node.Text(n, "metadata", "namespace"), Name: name}
	return apidefault.NewPod(n, !j.tokenless[inCluster{cluster, account}])
}

// asRendered reviews the object as a render does, if one would, so that a check never passes what a render refuses.
func (t *trial) asRendered(ctx context.Context) {
	o := t.subject.WithBuild(func() *node.Node { return object.Desired(t.written) })
	isEdited := o.Source.Annotation(object.OriginalAnnotation) != "" && o.Source.IsApplied()
	var reviews []*review
	for _, p := range t.policies {
		if !p.source.Is("", "ConfigMap") && (!o.IsInput() || isEdited && p.isSentToWebhook(o)) {
			reviews = append(reviews, &review{policy: p, object: o, isThorough: true})
		}
	}
	admit(ctx, o, reviews)
	t.take(reviews, nil)
}

// asCreated does as an API server does with a new object, and returns what it would store.
// An object that exists already is judged as it is, since no edit has reached it.
func (t *trial) asCreated(ctx context.Context, o *generate.Object, n *node.Node, user plugin.UserInfo, keepsEdits bool) *node.Node {
	reviews := make([]*review, len(t.policies))
	for i, p := range t.policies {
		r := &review{policy: p, object: o, user: user, isThorough: true}
		reviews[i] = r
		verdict := r.run(ctx, chain.Mutating, n)
		if edited := r.takeVerdict(n, verdict); edited != n && keepsEdits {
			n = apidefault.Apply(edited)
		}
	}
	for _, r := range reviews {
		r.takeVerdict(n, r.run(ctx, chain.Validating, n))
	}
	var template node.Path
	switch {
	case o == t.placed:
	case o.Kind == "Job":
		template = jobTemplatePath
	default:
		template = templatePath(t.placed.ID)
	}
	t.take(reviews, template)
	return n
}

// take adds what the reviews of one form of the object found, less what an earlier form showed.
// template is set if they are of its pod or its Job.
func (t *trial) take(reviews []*review, template node.Path) {
	earlier := slices.Clip(t.violations)
	for _, r := range reviews {
		for _, entry := range r.ran {
			if ran := (entryOf{r.policy, entry}); !slices.Contains(t.ran, ran) {
				t.ran = append(t.ran, ran)
			}
		}
		for _, said := range r.remarks {
			if v := t.newViolation(r.policy, said, template); !slices.ContainsFunc(earlier, v.repeats) {
				t.violations = append(t.violations, v)
			}
		}
	}
}
