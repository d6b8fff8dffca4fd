package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const (
	defaultTimeout     = 2 * time.Second
	defaultGRPCTimeout = 500 * time.Millisecond
)

// entry is one checked item of spec.plugins.
type entry struct {
	filter
	index int
	// spec has a name, and a built-in in place of veradco's path to one.
	spec          schemas.AdmissionPlugin
	traits        traits
	timeout       time.Duration
	ignoreFailure bool
	problems      []Problem
	run           runner
	// readsNamespace says that an expression names namespaceObject.
	readsNamespace bool
	// breaksMore is set if the plugin can tell two violations with one message apart.
	breaksMore func(context.Context, *call) bool
}

// traits are what a kind of plugin is for, whatever its filters say. The zero value is for everything.
type traits struct {
	// scope is where it runs unless told otherwise.
	scope      Scope
	operations []string
	kinds      func(kind string) bool
	// instant says that it never waits, and so needs no time-out.
	instant bool
}

func newEntry(index int, spec schemas.AdmissionPlugin, failurePolicy string) *entry {
	e := &entry{index: index, spec: spec}
	e.resolveSource()
	e.spec.Name = cmp.Or(spec.Name, e.spec.Builtin, fmt.Sprintf("plugins[%d]", index))
	e.kinds = e.pattern(spec.Kinds, "kinds")
	e.namespaces = e.pattern(spec.Namespaces, "namespaces")
	e.endpoints = e.pattern(spec.Endpoints, "endpoints")
	e.resolveMetadata("labels", spec.Labels)
	e.resolveMetadata("annotations", spec.Annotations)
	e.exemptUsers = e.exactNames("exemptUsers", spec.ExemptUsers)
	e.exemptGroups = e.exactNames("exemptGroups", spec.ExemptGroups)
	e.resolveOperations()
	e.resolveScopes()
	e.resolveFailure(failurePolicy)
	return e
}

func (e *entry) report(warning bool, message, fix string, field ...string) {
	at := node.Path{"plugins"}.Index(e.index).Child(field...)
	e.problems = append(e.problems, Problem{Path: at, Message: message, Fix: fix, Warning: warning})
}

func (e *entry) refuse(message, fix string, field ...string) { e.report(false, message, fix, field...) }
func (e *entry) warn(message, fix string, field ...string)   { e.report(true, message, fix, field...) }

func (e *entry) pattern(text string, field ...string) Pattern {
	p, err := compilePattern(text)
	if err != nil {
		e.refuse(err.Error(), "write a Go regular expression: .* matches anything, and the prefix "+negation+" negates", field...)
	}
	return p
}

func (e *entry) resolveMetadata(field string, filters []schemas.MetadataFilter) {
	for i, f := range filters {
		if f.Key == "" {
			e.refuse("the filter has no key", "set key to the exact name", field, strconv.Itoa(i))
		}
		e.metadata = append(e.metadata, metadataFilter{field, f.Key, e.pattern(f.Value, field, strconv.Itoa(i), "value")})
	}
}

// exactNames are no patterns, as an unanchored one would exempt more than it seems to.
func (e *entry) exactNames(field string, names []string) []string {
	for i, name := range names {
		if name == "" || strings.ContainsAny(name, "*^") {
			e.refuse(fmt.Sprintf("%q is not a name", name),
				"write an exact name, not a pattern; a namespace's ServiceAccounts are the group system:serviceaccounts:NAMESPACE", field, strconv.Itoa(i))
		}
	}
	return names
}

func (e *entry) resolveOperations() {
	wanted, possible := e.pattern(e.spec.Operations, "operations"), allOperations
	if e.traits.operations != nil {
		possible = e.traits.operations
	}
	e.operations = slices.DeleteFunc(slices.Clone(possible), func(op string) bool { return !wanted.Matches(op) })
	if len(e.operations) == 0 {
		e.warn("the plugin never runs: no operation that it acts on matches", fmt.Sprintf("match one of %q", possible), "operations")
	}
}

func (e *entry) resolveScopes() {
	wanted := e.pattern(e.spec.Scope, "scope")
	e.scopes = slices.DeleteFunc([]Scope{Mutating, Validating}, func(s Scope) bool {
		return !wanted.Matches(string(s)) || !e.reachesRoute(s.route())
	})
	switch usual := e.traits.scope; {
	case len(e.scopes) == 0:
		e.warn("the plugin never runs: scope and endpoints match no route", "match Mutating or Validating, and a path such as /validate/pods")
	case e.spec.Scope == "" && slices.Contains(e.scopes, usual):
		e.scopes = []Scope{usual}
	case usual == Mutating && !slices.Contains(e.scopes, Mutating):
		e.warn("the plugin only edits, and edits are ignored when validating", "remove scope and endpoints, or let them match Mutating and /mutate")
	}
}

func (e *entry) resolveFailure(failurePolicy string) {
	if fix := failurePolicyFix(e.spec.FailurePolicy); fix != "" {
		e.refuse(fmt.Sprintf("%q is not a failure policy", e.spec.FailurePolicy), fix, "failurePolicy")
	}
	e.ignoreFailure = cmp.Or(e.spec.FailurePolicy, failurePolicy) == schemas.FailurePolicyIgnore
	e.timeout = defaultTimeout
	if e.isGRPC() {
		e.timeout = defaultGRPCTimeout
		if deny := e.spec.GRPCUnallowOnFailure; deny != nil && e.spec.FailurePolicy == "" {
			e.ignoreFailure = !*deny
		}
	}
	if e.spec.Builtin == BuiltinCacheWarmer {
		e.ignoreFailure = true
	}
	if e.spec.Timeout == "" {
		return
	}
	var err error
	if e.timeout, err = time.ParseDuration(e.spec.Timeout); err != nil || e.timeout <= 0 {
		e.refuse(fmt.Sprintf("%q is not a positive duration", e.spec.Timeout), "write it as in 500ms or 2s", "timeout")
	}
}

// failurePolicyFix returns "" for a valid value.
func failurePolicyFix(value string) string {
	policies := []string{schemas.FailurePolicyFail, schemas.FailurePolicyIgnore}
	if value == "" || slices.Contains(policies, value) {
		return ""
	}
	return text.OneOf(value, policies)
}
