package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

var namespaces = kube.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, Kind: "Namespace"}

// preflight refuses the steps that lack a CRD, a namespace or a right.
func (r *run) preflight(ctx context.Context) error {
	r.checkKinds()
	if err := r.checkNamespaces(ctx); err != nil {
		return err
	}
	return r.checkRights(ctx)
}

func (r *run) checkKinds() {
	defined := map[[2]string]bool{}
	for _, s := range r.steps {
		if s.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			crd := parseBody(s.JSON)
			defined[[2]string{crd.text("spec", "group"), crd.text("spec", "names", "kind")}] = true
		}
	}
	for _, s := range r.steps {
		if !s.isServed() && !defined[[2]string{s.Group, s.Kind}] {
			s.refuse("the cluster does not serve %s of %s: install its CRD", s.Kind, s.APIVersion)
		}
	}
}

// namespaceStep returns the step that applies a namespace, or nil.
func (r *run) namespaceStep(name string) *step {
	id := object.ID{Kind: "Namespace", Name: name}
	if i, found := slices.BinarySearchFunc(r.steps, id, func(s *step, id object.ID) int { return object.Compare(s.ID, id) }); found {
		return r.steps[i]
	}
	return nil
}

// bringsNamespace asks the stream, and so can answer before there are steps.
func (r *run) bringsNamespace(name string) bool {
	return slices.ContainsFunc(r.stream.Items, func(item *Item) bool { return item.Is("", "Namespace") && item.Name == name })
}

// namespaceProblem says why nothing can be created in a namespace. One that may not be read gets the benefit of the doubt.
func (r *run) namespaceProblem(ctx context.Context, name string) (string, error) {
	live, err := r.client.GetMetadata(ctx, namespaces, "", name)
	switch {
	case apierrors.IsForbidden(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("reading the namespace %s: %w", name, err)
	case live == nil && !r.bringsNamespace(name):
		return fmt.Sprintf("the namespace %s does not exist: create it, or add it to the inputs", name), nil
	case live != nil && live.DeletionTimestamp != nil:
		return fmt.Sprintf("the namespace %s is being deleted", name), nil
	}
	return "", nil
}

func (r *run) checkNamespaces(ctx context.Context) error {
	creations := map[string][]*step{}
	for _, s := range r.steps {
		if s.action == Created && s.id.Namespace != "" {
			creations[s.id.Namespace] = append(creations[s.id.Namespace], s)
		}
	}
	return kube.Try(slices.Collect(maps.Keys(creations)), func(name string) error {
		problem, err := r.namespaceProblem(ctx, name)
		for _, s := range creations[name] {
			if problem != "" {
				s.refuse("%s", problem)
			}
		}
		return err
	})
}

// right is a question for the authorizer. An empty namespace or name asks about all.
type right struct {
	verb            string
	resource        kube.Resource
	namespace, name string
}

func (need right) String() string {
	if need.namespace == "" {
		return fmt.Sprintf("%s %s", need.verb, need.resource.GroupResource())
	}
	return fmt.Sprintf("%s %s in the namespace %s", need.verb, need.resource.GroupResource(), need.namespace)
}

// authorizer asks from the widest question to the narrowest, so an administrator's fleet costs a few requests.
type authorizer struct {
	client  *kube.Client
	answers parallel.Cache[right, answer]
}

type answer struct {
	allowed bool
	err     error
}

// missing returns the first of the verbs that the caller lacks on an object, or "".
func (a *authorizer) missing(ctx context.Context, resource kube.Resource, id object.ID, verbs ...string) (string, error) {
	for _, verb := range verbs {
		var got answer
		for _, question := range []right{{verb, resource, "", ""}, {verb, resource, id.Namespace, ""}, {verb, resource, id.Namespace, id.Name}} {
			got = a.answers.Get(question, func() answer {
				allowed, err := a.client.May(ctx, verb, resource, question.namespace, question.name)
				return answer{allowed, err}
			})
			if got.allowed || got.err != nil {
				break
			}
		}
		if got.err != nil {
			return "", fmt.Errorf("asking about the right to %s %s: %w", verb, id, got.err)
		} else if !got.allowed {
			return "this user may not " + right{verb, resource, id.Namespace, ""}.String() + ": grant it", nil
		}
	}
	return "", nil
}

var verbsByAction = map[Action][]string{Created: {"patch", "create"}, Updated: {"patch"}, Restarted: {"patch"}, Replaced: {"patch", "create", "delete"}}

func (r *run) checkRights(ctx context.Context) error {
	a := &authorizer{client: r.client}
	err := kube.Try(where(r.steps, func(s *step) bool { return s.writes() && s.isServed() }), func(s *step) error {
		problem, err := a.missing(ctx, s.Resource, s.id, verbsByAction[s.action]...)
		if problem != "" {
			s.refuse("%s", problem)
		}
		return err
	})
	if err != nil {
		return err
	}
	return kube.Try(where(r.stale, (*stale).goes), func(s *stale) error {
		problem, err := a.missing(ctx, s.resource, s.id, "delete")
		if problem != "" {
			s.action, s.message, s.refused = Failed, problem, true
		}
		return err
	})
}

// rehearse has the server try what planning did not: everything in a dry run, and
// otherwise roles and bindings, since only the server knows whether one grants more than its author has.
func (r *run) rehearse(ctx context.Context) error {
	steps := where(r.steps, func(s *step) bool {
		untried := s.action == Created || s.action == Updated && !s.isWorkload() && !r.ShowChanges
		namespace := r.namespaceStep(s.id.Namespace)
		return untried && (r.DryRun || s.isRole() || s.isBinding()) && s.isServed() && (namespace == nil || namespace.Live != nil)
	})
	done := r.counter("rehearsing", len(steps))
	kube.Each(steps, func(s *step) {
		defer done()
		switch _, err := r.dryApply(ctx, s); {
		case err == nil || s.isBinding() && apierrors.IsNotFound(err): // Its role is not there yet.
		case apierrors.IsForbidden(err) && (s.isRole() || s.isBinding()):
			s.refuse("the shim must hold every right that a role grants, or escalate and bind on it: %v", err)
		default:
			s.fail(err)
		}
	})
	return ctx.Err()
}

// checkRefusals ends the run, or under Isolate holds back the other objects of each refused one's source.
func (r *run) checkRefusals() error {
	refused := len(where(r.stale, func(s *stale) bool { return s.refused }))
	sources := map[string]*step{}
	for _, s := range where(r.steps, func(s *step) bool { return s.refused }) {
		refused, sources[Owner(s.Source)] = refused+1, s
	}
	if refused > 0 && !r.Isolate {
		return fmt.Errorf("%s cannot be applied; nothing was written", finding.Plural(refused, "object"))
	}
	for _, s := range r.steps {
		if culprit := sources[Owner(s.Source)]; culprit != nil && s.Source != "" && s.writes() {
			s.set(Failed, "held back with %s: %s", culprit.id, culprit.message)
		}
	}
	return nil
}
