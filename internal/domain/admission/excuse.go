package admission

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
)

// This file tells what an update brings about from what was so before it. A plugin cannot be looked into,
// so it is asked about the stored object too. That happens only where it would stop or edit an update that winds down.

// ask puts a question that no client did to a plugin: what it would make of these objects.
func (c *call) ask(ctx context.Context, e *entry, current, old document) (outcome, error) {
	trial := *c
	trial.current, trial.old = current, old
	trial.isEdited, trial.isTrial = true, true
	// Some plugins allow any dry run, so it is one only for those that can have side effects.
	trial.DryRun = c.DryRun || e.spec.DryRun || e.isGRPC() || e.spec.Builtin == BuiltinCacheWarmer
	if old.text == nil {
		trial.Operation, trial.SubResource = "CREATE", ""
	}
	return e.invoke(ctx, &trial)
}

// predates reports whether a denial or a failure is owed to the stored object, and not to this update.
func (r *review) predates(ctx context.Context, e *entry, step Step) bool {
	why := r.purpose()
	if why == changing || why == shrinking && e.judgesTheRequest() {
		return false
	}
	if stored, _ := r.old.tree(); !e.matchesMetadata(stored) {
		return false
	}
	before, err := r.ask(ctx, e, r.old, r.old)
	switch {
	case before.Allowed:
		return false
	case step.Failed:
		return true
	case err != nil || !before.covers(step):
		return false
	case e.breaksMore != nil && e.breaksMore(ctx, &r.call):
		return false
	case why == finishing:
		return true
	}
	// A plugin that would let the object be created has nothing against the object: it is against updates.
	created, err := r.ask(ctx, e, r.old, newDocument(nil))
	return err == nil && !created.Allowed
}

// covers reports whether the denial of the stored object has all that a step has against the update.
func (o outcome) covers(step Step) bool {
	if len(step.Violations) == 0 {
		return strings.Contains(withoutNumbers(reason(o)), withoutNumbers(step.Message))
	}
	return !slices.ContainsFunc(step.Violations, func(v Violation) bool {
		return !slices.ContainsFunc(o.violations, func(old Violation) bool { return old.Message == v.Message })
	})
}

// judgesTheRequest reports an expression about who changes an object, or how, which each update breaks anew.
func (e *entry) judgesTheRequest() bool {
	rule, _ := json.Marshal(e.spec.CEL) // It was read from JSON or YAML.
	return strings.Contains(string(rule), "oldObject") || strings.Contains(string(rule), "userInfo")
}

var numbers = regexp.MustCompile(`[0-9]+`)

// withoutNumbers makes "7 replicas are too many" the same violation as "8 replicas are too many".
func withoutNumbers(message string) string { return numbers.ReplaceAllLiteralString(message, "#") }

// withoutOldEdits keeps of a plugin's edits those that an update which winds down has provoked.
// The others are the policy catching up with an older object, which would start a rollout.
func (r *review) withoutOldEdits(ctx context.Context, e *entry, result outcome) outcome {
	if r.purpose() == changing {
		return result
	}
	before, err := r.ask(ctx, e, r.old, r.old)
	if err != nil || !before.Allowed {
		return result.unedited()
	}
	if len(before.Patch) == 0 {
		return result
	}
	stored, _ := r.old.tree()
	if edited, _ := before.edited.tree(); node.Equal(stored, edited) {
		return result
	}
	result.Patch = slices.DeleteFunc(slices.Clone(result.Patch), func(op plugin.PatchOperation) bool {
		return slices.ContainsFunc(before.Patch, func(old plugin.PatchOperation) bool {
			// A size that was too large may now be too small, and setting it starts no rollout.
			isSize := slices.ContainsFunc(sizes, func(size node.Path) bool { return node.Pointer(size...) == op.Path })
			return old.Path == op.Path && (!isSize || node.Equal(node.From(old.Value), node.From(op.Value)))
		})
	})
	if result.edited, err = r.current.patched(result.Patch); err != nil {
		return result.unedited()
	}
	return result
}
