package admission

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// DecodeVeradco is DecodePolicy for a spec in veradco's format, which takes a bare number or boolean as text where the field is text.
func DecodeVeradco(o *object.Object) (*schemas.AdmissionPolicy, finding.List) {
	tree := o.Node
	for _, problem := range decode.Into(o.Node, new(schemas.AdmissionPolicy)) {
		value, field := node.Get(tree, problem.Path...), decode.TypeAt(reflect.TypeFor[schemas.AdmissionPolicy](), problem.Path)
		if node.IsScalar(value) && field != nil && field.Kind() == reflect.String {
			tree = node.With(tree, node.String(value.Value), problem.Path...)
		}
	}
	policy, findings := DecodePolicy(o.WithNode(tree))
	for i, f := range findings { // An unknown field in a ConfigMap or a discovered entry is as much an error as in a policy.
		findings[i] = finding.New(finding.InvalidField, f.Place, "%s", f.Message).WithFix("%s", f.Fix)
	}
	return policy, findings
}

// stricterBuiltins says what our counterparts of veradco's built-ins do beyond theirs.
var stricterBuiltins = map[string]string{
	"forbid_tag":     "also denies untagged images as :latest, and judges every image of a pod or pod template, where veradco judges a Pod's main containers",
	"registry_cache": "rewrites every image of a pod or pod template, where veradco rewrites a Pod's main containers",
}

// KeepVeradcosMeaning spells out the defaults that veradco has and precast has not. It returns the differences that remain.
func KeepVeradcosMeaning(spec *schemas.AdmissionPolicySpec) (differences []Problem) {
	lastEditor := ""
	for i := range spec.Plugins {
		written := &spec.Plugins[i]
		e := newEntry(i, *written, spec.FailurePolicy)
		if e.isGRPC() && written.GRPCUnallowOnFailure == nil && written.FailurePolicy == "" && spec.FailurePolicy == "" {
			written.GRPCUnallowOnFailure = new(false)
		}
		// An entry without a path is written for precast, and the answer of the others here changes nothing.
		if written.Path == "" || written.DryRun || written.GRPCAutoAccept || hasError(e.problems) {
			continue
		}
		messages := e.differences(*written)
		if slices.Contains(e.scopes, Mutating) && e.traits.scope != Validating {
			if lastEditor != "" {
				messages = append(messages, "sees the edits of "+lastEditor+", where veradco shows each plugin the original object")
			}
			lastEditor = e.spec.Name
		}
		for _, message := range messages {
			differences = append(differences, Problem{Path: node.Path{"plugins"}.Index(i), Message: e.spec.Name + " " + message, Warning: true})
		}
	}
	return differences
}

func (e *entry) differences(written schemas.AdmissionPlugin) (messages []string) {
	if deny := written.GRPCUnallowOnFailure; e.isGRPC() && deny != nil && *deny {
		messages = append(messages, "denies when its reply is an error or has no verdict, where veradco denies only when the call fails")
	}
	if !strings.HasPrefix(path.Base(written.Path), "built-in-") || e.spec.Builtin == "generic" || e.isOnline() {
		return messages
	}
	if more, found := stricterBuiltins[e.spec.Builtin]; found {
		messages = append(messages, more)
	}
	if operations, _ := compilePattern(written.Operations); e.traits.scope == Validating && operations.Matches("DELETE") {
		messages = append(messages, "lets every DELETE through, where veradco judges the object that is deleted")
	}
	if e.traits.scope == Validating && written.Scope == "" && written.Endpoints == "" {
		messages = append(messages, "has no scope and so runs only on /validate, where veradco also runs it on /mutate")
	}
	return messages
}
