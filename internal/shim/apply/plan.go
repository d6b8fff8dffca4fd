package apply

import (
	"cmp"
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/shim/kube"
)

// decide gives each step its action and body. It reads whole objects only where metadata cannot tell.
func (r *run) decide(ctx context.Context) error {
	if err := r.skipAgentsWithoutCluster(); err != nil {
		return err
	}
	return r.decideSteps(ctx, where(r.steps, func(s *step) bool { return s.action == "" }))
}

func (r *run) decideSteps(ctx context.Context, steps []*step) error {
	sets := new(fieldSets)
	parallel.Map(steps, func(s *step) *step {
		r.decideByMetadata(s, sets)
		return s
	})
	open := where(steps, func(s *step) bool { return s.action == "" })
	done := r.counter("comparing", len(open))
	return r.visitLive(ctx, open, func(s *step, live *unstructured.Unstructured) {
		defer done()
		if live == nil {
			s.set(Failed, "it was deleted during the run; run again")
			return
		}
		r.decideByContent(ctx, s, live, sets)
	})
}

func (r *run) decideByMetadata(s *step, sets *fieldSets) {
	if s.Live == nil {
		b := r.desired(s)
		s.stamp(b, nil)
		s.action, s.body = Created, r.encode(s, b)
		return
	}
	if r.checkMembership(s); s.action != "" || s.shared || s.needsComparing(s.Live) {
		return
	}
	if r.settle(s, r.desired(s), s.Live, sets); s.action == Updated && (s.isWorkload() || s.isBinding() || r.ShowChanges) {
		s.action = ""
	}
}

// needsComparing reports whether Sveltos may have given the object values that precast must not touch.
func (s *step) needsComparing(live metav1.Object) bool {
	return (s.Agent != nil || isForCluster(s.Source)) && (hasManager(live, kube.SveltosManager) || !isOurs(live))
}

// settle plans to apply b, unless the same was applied last and no other manager has taken a field since.
func (r *run) settle(s *step, b body, live metav1.Object, sets *fieldSets) {
	if s.stamp(b, live) && s.isHeld(b, sets.of(live, kube.FieldManager)) {
		s.action, s.body = Unchanged, nil
		return
	}
	if s.Agent != nil {
		b.set(string(live.GetUID()), "metadata", "uid") // Were the agent gone by now, this must not make another.
	}
	s.action, s.body = Updated, r.encode(s, b)
}

// isHeld lets another manager fill what b leaves empty, such as an aggregated role's rules, but not a revoked binding's subjects.
func (s *step) isHeld(b body, ours *fieldpath.Set) bool {
	if _, isList := b["subjects"].([]any); isList && s.isBinding() && !ours.Has(fieldpath.MakePathOrDie("subjects")) {
		return false
	}
	return holds(ours, b.tracked())
}

func (r *run) checkMembership(s *step) {
	owner := s.Live.Labels[partOfLabel]
	switch set := s.Live.Annotations[setAnnotation]; {
	case s.Live.DeletionTimestamp != nil:
		s.set(Skipped, "it is being deleted")
	case owner == "" || r.TakeOver || r.record != nil && (owner == r.record.id || set == r.record.set):
	case s.isOverride() && r.record != nil && set != "":
		s.shared = true
	case isAggregateRole(s.id):
		s.set(Unchanged, "shared with the set %s", set)
	default:
		s.refuse("it belongs to the set %s; apply it there, or pass --take-over", cmp.Or(set, owner))
	}
}

func (r *run) decideByContent(ctx context.Context, s *step, live *unstructured.Unstructured, sets *fieldSets) {
	if s.shared {
		r.decideShared(s, live)
		return
	}
	b := r.desired(s)
	if s.needsComparing(live) {
		if b = r.besideSveltos(s, b, live, sets); b == nil {
			return
		}
	}
	if r.settle(s, b, live, sets); s.action == Unchanged || r.readOnly {
		return
	}
	if field := s.changedImmutable(b, live.Object); field != "" {
		r.planReplacement(ctx, s, field, live)
	} else if s.isWorkload() || r.ShowChanges {
		r.tryUpdate(ctx, s, live)
	}
}

// changedImmutable names the field that forces a replacement. It compares, since an error from the server may mean anything.
func (s *step) changedImmutable(b, live body) string {
	if wanted := b.get("spec", "selector"); s.isWorkload() && wanted != nil &&
		(!isWithin(wanted, live.get("spec", "selector")) || !isWithin(live.get("spec", "selector"), wanted)) {
		return "spec.selector"
	}
	if wanted := b.get("roleRef"); s.isBinding() && wanted != nil && !isWithin(wanted, live.get("roleRef")) {
		return "roleRef"
	}
	return ""
}

// tryUpdate asks the server what the update would give, which alone tells for sure whether pods restart.
func (r *run) tryUpdate(ctx context.Context, s *step, live *unstructured.Unstructured) {
	after, err := r.dryApply(ctx, s)
	if apierrors.IsForbidden(err) {
		if allowed, askErr := r.client.May(ctx, "patch", s.Resource, s.id.Namespace, s.id.Name); askErr == nil && !allowed {
			return // The preflight refuses it, and with it the run.
		}
	}
	if err != nil {
		s.fail(err)
		return
	}
	before, changed := body(live.Object).get("spec", "template"), body(after.Object).get("spec", "template")
	if s.isWorkload() && !reflect.DeepEqual(before, changed) {
		s.action, s.change = Restarted, changeDigest(before, changed)
	}
	if r.ShowChanges {
		if s.changes = describeChanges(s.id, live.Object, after.Object); len(s.changes) == 0 && r.DryRun {
			s.set(Unchanged, "apply would change only who holds its fields")
		}
	}
}
