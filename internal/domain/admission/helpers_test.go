package admission

import (
	"cmp"
	"context"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

func specOf(tb testing.TB, text string) schemas.AdmissionPolicySpec {
	tb.Helper()
	policy, findings := DecodePolicy(object.New(node.With(nil, treeOf(tb, text), "spec")))
	if len(findings) > 0 {
		tb.Fatal(findings)
	}
	return policy.Spec
}

func chainOf(tb testing.TB, text string, env Environment) *Chain {
	tb.Helper()
	chain, problems := Load(tb.Context(), specOf(tb, text), env)
	if chain == nil {
		tb.Fatal(problems)
	}
	return chain
}

func treeOf(tb testing.TB, text string) *node.Node {
	tb.Helper()
	tree, err := parseYAML([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return tree
}

// requestOf returns a CREATE, an UPDATE or a DELETE, by which objects are given.
func requestOf(tb testing.TB, current, old string) Request {
	tb.Helper()
	o := object.New(treeOf(tb, cmp.Or(current, old)))
	r := Request{Request: plugin.Request{Operation: "DELETE", Group: o.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}}
	if old != "" {
		r.OldObject = node.JSON(treeOf(tb, old))
	}
	if current != "" {
		r.Object, r.Operation = node.JSON(o.Node), "UPDATE"
		if old == "" {
			r.Operation = "CREATE"
		}
	}
	return r
}

// admit runs both phases, and checks the patch by applying it.
func admit(t *testing.T, chain *Chain, r Request) Verdict {
	t.Helper()
	r.Scope = Mutating
	mutated := chain.Review(t.Context(), r)
	if !mutated.Allowed {
		return mutated
	}
	if mutated.Patch != nil {
		ops, err := jsonpatch.DecodePatch(mutated.Patch)
		if err != nil {
			t.Fatal(err)
		}
		if patched, err := ops.Apply(r.Object); err != nil || !jsonpatch.Equal(patched, mutated.Object) {
			t.Fatalf("the patch %s gives %s, %v; want %s", mutated.Patch, patched, err, mutated.Object)
		}
	}
	r.Scope, r.Object = Validating, mutated.Object
	verdict := chain.Review(t.Context(), r)
	if verdict.Patch != nil {
		t.Errorf("validating gave the patch %s", verdict.Patch)
	}
	verdict.Warnings = append(mutated.Warnings, verdict.Warnings...)
	return verdict
}

// wantText checks that got holds want, and is empty if want is.
func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}

func wantDenial(t *testing.T, v Verdict, want string) {
	t.Helper()
	if v.Allowed != (want == "") {
		t.Errorf("allowed is %t: %s", v.Allowed, v.Message)
	}
	wantText(t, "the message", v.Message, want)
}

type pluginFunc func(context.Context, *Request) (plugin.Result, error)

func (f pluginFunc) Execute(ctx context.Context, r *Request) (plugin.Result, error) { return f(ctx, r) }

func online(f pluginFunc) Environment {
	return Environment{Online: func(schemas.AdmissionPlugin) (Plugin, error) { return f, nil }}
}

func pod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop, labels: {team: shop}}, spec: {" + spec + "}}"
}

func running(image string) string { return "containers: [{name: app, image: '" + image + "'}]" }
