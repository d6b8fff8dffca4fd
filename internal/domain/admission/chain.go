package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
)

// FailedPrefix starts the message of a step whose plugin failed.
const FailedPrefix = "the plugin failed: "

// Chain is a loaded policy. It is safe for concurrent use.
type Chain struct {
	// Skipped holds the indices of the entries that need Environment.Online, where there is none.
	Skipped []int

	env     Environment
	entries []*entry
	opened  []Plugin
}

// review is one request's way through the chain.
type review struct {
	call
	// sent is the object before any edit.
	sent     document
	verdict  Verdict
	ops      []plugin.PatchOperation
	messages []string
}

// Review runs the plugins that match, in order, until one denies.
func (c *Chain) Review(ctx context.Context, request Request) Verdict {
	if request.isScale() {
		return c.reviewScale(ctx, request)
	}
	return c.run(ctx, request, false)
}

// ReviewAll goes on after a denial, so that the steps hold every violation. The message is the first denial.
func (c *Chain) ReviewAll(ctx context.Context, request Request) Verdict {
	return c.run(ctx, request, true)
}

func (c *Chain) run(ctx context.Context, request Request, pastDenials bool) Verdict {
	r := review{call: call{Request: request, current: newDocument(request.Object), old: newDocument(request.OldObject)}}
	if request.Tree != nil {
		r.current = documentOf(node.AsJSON(request.Tree))
	}
	r.sent, r.verdict = r.current, Verdict{Allowed: true, Object: request.Object}
	for i, e := range c.entries {
		r.later = c.entries[i+1:]
		if !r.matches(e) {
			continue
		}
		step, result := c.step(ctx, e, r.call)
		step, result = c.temper(ctx, &r, e, step, result)
		if r.take(e, step, result); !r.verdict.Allowed && !pastDenials {
			break
		}
	}
	if !r.verdict.Allowed {
		return r.verdict
	}
	r.verdict.Message = strings.Join(r.messages, " - ")
	if r.isEdited && request.Tree == nil {
		r.verdict.Object = r.current.text()
		r.verdict.Patch, _ = json.Marshal(r.ops) // Each operation was marshalled before.
	}
	return r.verdict
}

func (r *review) matches(e *entry) bool {
	if !e.matchesRequest(&r.Request) || e.traits.kinds != nil && !e.traits.kinds(r.Kind) {
		return false
	}
	if len(e.metadata) == 0 {
		return true
	}
	subject := r.current
	if subject.text == nil {
		subject = r.old
	}
	// An unreadable object must not slip past a plugin.
	tree, err := subject.tree()
	return err != nil || e.matchesMetadata(tree)
}

// step calls one plugin on its own copy of the call, which it may hold beyond a time-out.
func (c *Chain) step(ctx context.Context, e *entry, seen call) (Step, outcome) {
	seen.DryRun = seen.DryRun || e.spec.DryRun && e.spec.CEL == nil // An expression has no effects to hold back.
	start := time.Now()
	result, err := e.invoke(ctx, &seen)
	step := Step{Index: e.index, Plugin: e.spec.Name, Allowed: result.Allowed, DryRun: e.spec.DryRun, Message: result.Message}
	verdict := CallAllowed
	if err != nil {
		verdict, step.Failed, step.Message = CallFailed, true, FailedPrefix+err.Error()
		c.env.Log.WarnContext(ctx, "plugin failed", "plugin", step.Plugin, "object", seen.id().String(), "error", err)
	} else if !result.Allowed {
		verdict, step.Message = CallDenied, reason(result)
		step.Violations = result.violations
	}
	if c.env.Observe != nil {
		c.env.Observe(Call{
			Plugin: step.Plugin, Verdict: verdict, DryRun: step.DryRun, Duration: time.Since(start), Request: &seen.Request, ScopeFilter: e.spec.Scope,
		})
	}
	return step, result
}

func reason(denial outcome) string { return cmp.Or(denial.Message, "denied, with no reason given") }

// temper keeps a plugin of any kind from wedging the cluster.
func (c *Chain) temper(ctx context.Context, r *review, e *entry, step Step, result outcome) (Step, outcome) {
	switch {
	case step.Allowed:
		if result = r.withFreshSidecars(ctx, e, result); len(result.Patch) > 0 {
			result = r.withoutHarm(r.withoutOldEdits(ctx, e, result))
		}
	case step.Failed && e.ignoreFailure:
	case r.predates(ctx, e, step):
		step.Excused = true
	case !step.Failed && c.passesOnceEdited(ctx, r, e):
		step.Allowed, step.Message, step.Violations = true, "", nil
	}
	return step, result
}

// take works a step into the verdict.
func (r *review) take(e *entry, step Step, result outcome) {
	v := &r.verdict
	switch edits := len(result.Patch) > 0; {
	case step.Excused:
		v.Warnings = append(v.Warnings, step.Plugin+" (as before this update): "+step.Message)
	case step.DryRun && !step.Allowed:
		v.Warnings = append(v.Warnings, step.Plugin+" (dry run): "+step.Message)
	case step.DryRun && edits:
		v.Warnings = append(v.Warnings, step.Plugin+" (dry run): would edit "+editedPaths(result.Patch))
	case step.DryRun:
	case step.Failed && e.ignoreFailure:
		v.Warnings = append(v.Warnings, step.Plugin+" (ignored): "+step.Message)
	case !step.Allowed:
		v.Allowed, v.Message, step.Denies = false, cmp.Or(v.Message, step.Plugin+": "+step.Message), true
	default:
		if edits {
			r.current, r.isEdited, r.ops = result.edited, true, append(r.ops, result.Patch...)
			step.Patch, step.Edited = result.Patch, result.edited.tree
		}
		if step.Message != "" {
			r.messages = append(r.messages, step.Message)
		}
	}
	v.Steps = append(v.Steps, step)
}

func editedPaths(ops []plugin.PatchOperation) string {
	paths := make([]string, len(ops))
	for i, op := range ops {
		paths[i] = op.Path
	}
	return strings.Join(paths, ", ")
}
