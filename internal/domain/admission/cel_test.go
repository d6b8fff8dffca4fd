package admission

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
)

func celChain(tb testing.TB, expression string, env Environment) *Chain {
	tb.Helper()
	return chainOf(tb, fmt.Sprintf("plugins: [{cel: {expression: %q}}]", expression), env)
}

// An API server refuses these, or fails on them.
func TestCELKeepsWhatPoliciesInUseMaySay(t *testing.T) {
	for _, expression := range []string{
		"request.subResource == '' && request['subResource'] == '' && !has(request.subResource) && !('subResource' in request)",
		"request.uid == '' && request.userInfo.username == '' && request.userInfo.groups == [] && !('a' in request.userInfo.extra)",
		"request.exists(k, k == 'kind') && size(request.userInfo) == 0 && request.userInfo == {} && request == request",
		"[1, 'a'].size() == 2 && {'a': 1, 'b': 'c'}.b == 'c'",
		"'abc'.reverse() == 'cba' && '%.1f'.format([1]) == '1.0'",
		"[1].all(params, [2].all(variables, variables > params))",
	} {
		t.Run(expression, func(t *testing.T) {
			wantDenial(t, admit(t, celChain(t, expression, Environment{}), requestOf(t, pod(""), "")), "")
		})
	}
}

func TestCELReadsTrees(t *testing.T) {
	var many strings.Builder
	for i := range largeNode {
		fmt.Fprintf(&many, "k%d: %[1]d, ", i)
	}
	request := requestOf(t, pod("a: {z: 1.5, b: null, l: [{x: 1}]}, empty: {}, many: {"+many.String()+"}"), pod("a: {l: [{x: 1}], b: null, z: 1.5}"))
	for _, expression := range []string{
		"object.spec.a == oldObject.spec.a && object.spec != oldObject.spec && {'x': 1} == object.spec.a.l[0] && {'x': 1} in object.spec.a.l",
		"has(object.spec.a.b) && object.spec.a.b == null && object.spec.a.z == 1.5 && !(1 in object.spec.a)",
		"object.spec.a.map(k, k) == ['b', 'l', 'z'] && '%s'.format([object.spec.a.l]) == '[{\"x\":1}]'",
		"object.spec.many.all(k, v, k == 'k' + string(v)) && object.spec.many.k7 == 7 && !has(object.spec.many.k)",
		"object.spec.many.map(k, object.spec.many[k]).sort() == lists.range(size(object.spec.many))",
		"!optional.ofNonZeroValue(object.spec.empty).hasValue() && !(object.spec.empty in ['a', 'b'])",
	} {
		t.Run(expression, func(t *testing.T) { wantDenial(t, admit(t, celChain(t, expression, Environment{}), request), "") })
	}
}

func TestCELRequest(t *testing.T) {
	request := requestOf(t, pod(""), "")
	wantDenial(t, admit(t, celChain(t, "request.options.kind == 'CreateOptions' && request.requestKind == request.kind", Environment{}), request), "")

	trial := admit(t, chainOf(t, "plugins: [{dryRun: true, cel: {expression: '!request.dryRun'}}]", Environment{}), request)
	wantText(t, "the warning of an entry on trial", strings.Join(trial.Warnings, ""), "")

	request.Details = Details{Resource: metav1.GroupVersionResource{Group: "apps"}, RequestKind: metav1.GroupVersionKind{Version: "v2"}}
	wantDenial(t, admit(t, celChain(t, "request.resource.group == 'apps' && request.requestKind.version == 'v2'", Environment{}), request), "")
}

func TestCELReadsANamespaceOnceAndOnlyOnDemand(t *testing.T) {
	reads := 0
	env := Environment{Namespace: func(context.Context, *Request) (*node.Node, error) {
		reads++
		return nil, errors.New("no answer")
	}}
	const policy = "plugins: [{cel: {variables: [{name: ns, expression: namespaceObject.metadata}], expression: %q}}]"
	wantDenial(t, admit(t, chainOf(t, fmt.Sprintf(policy, "object.kind == 'Pod' || variables.ns.name == 'a'"), env), requestOf(t, pod(""), "")), "")
	chain := chainOf(t, fmt.Sprintf(policy, "variables.ns.name == 'a' || namespaceObject.metadata.name == 'b'"), env)
	wantDenial(t, admit(t, chain, requestOf(t, pod(""), "")), "reading the Namespace shop for namespaceObject: no answer")
	if reads != 1 {
		t.Errorf("the Namespace was read %d times", reads)
	}
	if !chain.ReadsNamespaces() || celChain(t, "object.kind != 'namespaceObject'", env).ReadsNamespaces() {
		t.Error("only an expression that names the variable reads Namespaces")
	}
}

func TestCELProblems(t *testing.T) {
	const first = "variables: [{name: first, expression: '1'}"
	for _, row := range []struct{ rule, want string }{
		{"expression: authorizer.path('/').check('get').allowed()", "keep this rule in a ValidatingAdmissionPolicy"},
		{"expression: image('a') == 1", "belongs to another product"},
		{"expression: params.a", "set cel.params"},
		{"expression: variables.a", "define the variable in cel.variables"},
		{"expression: 'true', messageExpression: '1'", "cel.messageExpression: plugins[0] cannot be loaded: the expression gives int, not string"},
		{"expression: variables.frist, " + first + "]", "did you mean first?"},
		{"expression: 'variables.?frist.hasValue()', " + first + "]", "did you mean first?"},
		{"expression: 'true', " + first + ", {name: b, expression: variables.b}]", "no variable b is defined before"},
		{"expression: 'true', " + first + ", {name: b, expression: \"variables['b']\"}]", "name one variable"},
		{"expression: 'true', " + first + ", {name: first, expression: '2'}]", "cel.variables[1].name: "},
		{"expression: 'true', variables: [{name: a-b, expression: '1'}]", "not a name for a variable"},
	} {
		wantText(t, row.rule, fmt.Sprint(Check(specOf(t, "plugins: [{cel: {"+row.rule+"}}]"))), row.want)
	}
}

func BenchmarkCEL(b *testing.B) {
	entry := `{cel: {expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))"}}, `
	chain := chainOf(b, "plugins: ["+strings.Repeat(entry, 10)+"]", Environment{})
	request := requestOf(b, pod("containers: [{name: app, image: 'app:1', env: ["+strings.Repeat("{name: A, value: b}, ", 100)+"]}]"), "")
	request.Scope = Validating
	b.ReportAllocs()
	for b.Loop() {
		if verdict := chain.Review(b.Context(), request); !verdict.Allowed {
			b.Fatal(verdict.Message)
		}
	}
}
