package admission

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// Check finds the faults of a policy that show without reading a module or opening a connection.
func Check(spec schemas.AdmissionPolicySpec) []Problem {
	_, problems := plan(spec, Environment{})
	return problems
}

// Load returns the chain of a policy, or nil if any problem is more than a warning.
func Load(ctx context.Context, spec schemas.AdmissionPolicySpec, env Environment) (*Chain, []Problem) {
	if env.Log == nil {
		env.Log = slog.New(slog.DiscardHandler)
	}
	entries, problems := plan(spec, env)
	if hasError(problems) {
		return nil, problems
	}
	c := &Chain{env: env}
	for _, e := range entries {
		if (e.isOnline() || IsCode(e.spec) && env.Built == nil) && env.Online == nil {
			c.Skipped = append(c.Skipped, e.index)
			continue
		}
		if err := c.open(ctx, e); err != nil {
			problems = append(problems, e.loadProblem(spec, err))
		} else if e.run != nil {
			c.entries = append(c.entries, e)
		}
	}
	if hasError(problems) {
		_ = c.Close(ctx) // The problems matter more.
		return nil, problems
	}
	return c, problems
}

// plan checks every entry, and builds the plugins that are compiled in.
func plan(spec schemas.AdmissionPolicySpec, env Environment) ([]*entry, []Problem) {
	problems := checkSettings(spec)
	var entries []*entry
	for i, item := range spec.Plugins {
		e := newEntry(i, item, spec.FailurePolicy)
		e.checkCode(spec, env)
		if absent, found := e.absentPlugin(); found && e.isOptional(spec) {
			problems = append(problems, absent)
			continue
		}
		problems = append(problems, e.problems...)
		var err error
		if e.spec.CEL != nil {
			err = e.loadCEL(env)
		} else if build := builtins[e.spec.Builtin].build; build != nil {
			e.run, err = build(e.spec.Configuration, env)
		}
		if err != nil {
			problems = append(problems, e.loadProblem(spec, err))
			continue
		}
		entries = append(entries, e)
	}
	return entries, problems
}

func checkSettings(spec schemas.AdmissionPolicySpec) []Problem {
	var problems []Problem
	refuse := func(field, message, fix string) {
		problems = append(problems, Problem{Path: node.Path{field}, Message: message, Fix: fix})
	}
	if fix := failurePolicyFix(spec.FailurePolicy); fix != "" {
		refuse("failurePolicy", fmt.Sprintf("%q is not a failure policy", spec.FailurePolicy), fix)
	}
	return problems
}

// isOptional reports whether the policy does without the plugin if that cannot be loaded.
func (e *entry) isOptional(policy schemas.AdmissionPolicySpec) bool {
	required := policy.FailOnPluginLoadingFails
	return e.spec.DryRun || required != nil && !*required
}

// absentPlugin returns a warning if the entry's only fault is a shared object or Go source, which cannot be loaded here.
func (e *entry) absentPlugin() (warning Problem, found bool) {
	faults := slices.DeleteFunc(slices.Clone(e.problems), func(p Problem) bool { return p.Warning })
	if len(faults) != 1 || !slices.Contains([]string{"path", "code"}, faults[0].Path[len(faults[0].Path)-1]) {
		return Problem{}, false
	}
	warning = faults[0]
	warning.Warning, warning.Message = true, fmt.Sprintf("%s is left out, as it cannot be loaded: %s", e.spec.Name, warning.Message)
	return warning, true
}

func (e *entry) loadProblem(policy schemas.AdmissionPolicySpec, err error) Problem {
	p := Problem{Path: node.Path{"plugins"}.Index(e.index), Message: fmt.Sprintf("%s cannot be loaded: %v", e.spec.Name, err)}
	switch field, isOfField := errors.AsType[fieldError](err); {
	case isOfField:
		p.Path = p.Path.Child("cel").Child(field.path...)
	case e.spec.WASM != nil:
		p.Path = p.Path.Child("wasm")
	case e.spec.Builtin != "":
		p.Path = p.Path.Child("configuration")
	}
	if e.isOptional(policy) {
		p.Warning, p.Message = true, fmt.Sprintf("%s is left out, as it cannot be loaded: %v", e.spec.Name, err)
	}
	return p
}

// open starts the entry's plugin, unless that is compiled in.
func (c *Chain) open(ctx context.Context, e *entry) error {
	var p Plugin
	var err error
	switch {
	case e.spec.WASM != nil, IsCode(e.spec):
		p, err = c.openModule(ctx, e)
	case e.isOnline():
		p, err = c.env.Online(e.spec)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	c.opened = append(c.opened, p)
	e.run = external(p)
	return nil
}

// Runs reports whether an entry of spec.plugins was loaded, and is neither skipped nor left out.
func (c *Chain) Runs(index int) bool {
	return slices.ContainsFunc(c.entries, func(e *entry) bool { return e.index == index })
}

// Close releases the plugins. Call it when no review is under way.
func (c *Chain) Close(ctx context.Context) error {
	var errs []error
	for _, p := range c.opened {
		switch closer := p.(type) {
		case interface{ Close(context.Context) error }:
			errs = append(errs, closer.Close(ctx))
		case io.Closer:
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}
