package admission

import (
	"context"
	"fmt"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// runner is a plugin of any origin, as the chain calls it.
type runner func(context.Context, *call) (outcome, error)

// call is the request as one plugin sees it. Its objects are current and old, and not those of Request.
type call struct {
	Request
	current, old document
	isEdited     bool
	// isTrial marks a question of the chain's own, whose answer no client gets.
	isTrial bool
	// editsAsPod asks for the edits to a template that are otherwise left to its pods.
	editsAsPod bool
	// entry is the one that is called.
	entry *entry
	// later are the entries that follow in the chain.
	later []*entry
}

func (c *call) id() object.ID {
	return object.ID{Group: c.Group, Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}
}

// trees returns the object and the old object, either of which may be nil.
func (c *call) trees() (current, old *node.Node, err error) {
	if current, err = c.current.tree(); err == nil {
		old, err = c.old.tree()
	}
	return current, old, err
}

type outcome struct {
	plugin.Result
	// edited is the object after Patch, once that is known.
	edited document
	// violations are the parts of a denial, if the plugin knows their fields.
	violations []Violation
}

func (o outcome) unedited() outcome {
	o.Patch, o.edited = nil, document{}
	return o
}

func allow() outcome { return outcome{Result: plugin.Result{Allowed: true}} }

func deny(format string, args ...any) outcome {
	return outcome{Result: plugin.Result{Message: fmt.Sprintf(format, args...)}}
}

func external(p Plugin) runner {
	return func(ctx context.Context, c *call) (result outcome, err error) {
		request := c.Request
		request.Object, request.OldObject = c.current.json(), c.old.json()
		if c.isEdited && request.Review != nil {
			if _, readsNoReview := p.(module); !readsNoReview {
				if request.Review, err = c.rewritten(request.Review); err != nil {
					return result, err
				}
			}
		}
		result.Result, err = p.Execute(ctx, &request)
		return result, err
	}
}

// invoke returns by the time-out, even if the plugin does not.
func (e *entry) invoke(ctx context.Context, c *call) (outcome, error) {
	c.entry = e
	if e.traits.instant {
		return e.attempt(ctx, c)
	}
	timeout := c.timeFor(e)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	type answer struct {
		outcome
		err error
	}
	answered := make(chan answer, 1)
	go func() {
		result, err := e.attempt(ctx, c)
		answered <- answer{result, err}
	}()
	select {
	case a := <-answered:
		if a.err == nil || ctx.Err() == nil {
			return a.outcome, a.err
		}
	case <-ctx.Done():
	}
	return outcome{}, context.Cause(ctx)
}

// attempt runs the plugin and applies its patch, if that counts. A panic in either is an error.
func (e *entry) attempt(ctx context.Context, c *call) (result outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if result, err = e.run(ctx, c); err != nil {
		return outcome{}, err
	}
	if !result.Allowed || c.Scope != Mutating {
		result.Patch = nil
	}
	if len(result.Patch) > 0 && result.edited.text == nil {
		if result.edited, err = c.current.patched(result.Patch); err != nil {
			return outcome{}, fmt.Errorf("its patch does not apply: %w", err)
		}
	}
	return result, nil
}
