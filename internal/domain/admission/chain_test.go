package admission

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"precast.dev/precast/fn/plugin"
)

func TestFilters(t *testing.T) {
	cases := []struct {
		filter, endpoint string
		runs             bool
	}{
		{"kinds: Po", "", true},
		{"kinds: pod", "", false},
		{"kinds: '(!~)Pod'", "", false},
		{"kinds: '(!~)Job'", "", true},
		{"kinds: Pod, namespaces: kube-", "", false},
		{"operations: DELETE", "", true},
		{"operations: CREATE|UPDATE", "", false},
		{"scope: Mutating", "", false},
		{"labels: [{key: team, value: ^sh}]", "", true},
		{"labels: [{key: team, value: '(!~)shop'}]", "", false},
		{"labels: [{key: te.m}]", "", false},
		{"annotations: [{key: team, value: '(!~)x'}]", "", false},
		{"endpoints: /validate/pods", "", true},
		{"endpoints: /validate/pods", "/validate", true},
		{"endpoints: /validate/pods", "/validate/others", false},
		{"endpoints: '^/validate$'", "/validate", true},
		{"endpoints: '(!~)pods'", "/validate", false},
	}
	env := online(func(context.Context, *Request) (plugin.Result, error) { return plugin.Result{}, nil })
	for _, c := range cases {
		t.Run(c.filter+" "+c.endpoint, func(t *testing.T) {
			r := requestOf(t, "", pod(""))
			r.Scope, r.Endpoint = Validating, c.endpoint
			if ran := !chainOf(t, "plugins: [{path: 'p:1', "+c.filter+"}]", env).Review(t.Context(), r).Allowed; ran != c.runs {
				t.Errorf("ran is %t", ran)
			}
		})
	}
}

func TestFailuresAndDryRuns(t *testing.T) {
	answering := func(result plugin.Result, err error) pluginFunc {
		return func(context.Context, *Request) (plugin.Result, error) { return result, err }
	}
	patching := func(op, path string) pluginFunc {
		return answering(plugin.Result{Allowed: true, Patch: []plugin.PatchOperation{{Op: op, Path: path, Value: []int{1}}}}, nil)
	}
	broken := answering(plugin.Result{Allowed: true}, errors.New("broken"))
	panicking := func(context.Context, *Request) (plugin.Result, error) { panic("oh") }
	stuck := func(context.Context, *Request) (plugin.Result, error) {
		<-t.Context().Done()
		return plugin.Result{Allowed: true}, nil
	}
	cases := map[string]struct {
		policy, entry            string
		plugin                   pluginFunc
		denial, warning, verdict string
	}{
		"an error":               {plugin: broken, denial: "p: the plugin failed: broken", verdict: CallFailed},
		"a panic":                {plugin: panicking, denial: "panic: oh", verdict: CallFailed},
		"a time-out":             {entry: "timeout: 1ms", plugin: stuck, denial: "timed out after 1ms", verdict: CallFailed},
		"a bad patch":            {plugin: patching("replace", "/no/such"), denial: "its patch does not apply", verdict: CallFailed},
		"a patch to a list":      {plugin: patching("replace", ""), denial: "its patch does not apply", verdict: CallFailed},
		"the policy ignores":     {policy: "Ignore", plugin: broken, warning: "p (ignored): the plugin failed", verdict: CallFailed},
		"the entry insists":      {policy: "Ignore", entry: "failurePolicy: Fail", plugin: broken, denial: "broken", verdict: CallFailed},
		"veradco's flag ignores": {entry: "grpcUnallowOnFailure: false", plugin: broken, warning: "broken", verdict: CallFailed},
		"a denial is no failure": {policy: "Ignore", plugin: answering(plugin.Result{}, nil), denial: "no reason", verdict: CallDenied},
		"a dry denial":           {entry: "dryRun: true", plugin: answering(plugin.Result{Message: "no"}, nil), warning: "p (dry run): no", verdict: CallDenied},
		"a dry failure":          {entry: "dryRun: true", plugin: broken, warning: "broken", verdict: CallFailed},
		"a dry edit":             {entry: "dryRun: true", plugin: patching("add", "/x"), warning: "would edit /x", verdict: CallAllowed},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			env, observed := online(c.plugin), ""
			env.Observe = func(call Call) { observed += call.Verdict }
			text := fmt.Sprintf("{failurePolicy: '%s', plugins: [{name: p, path: 'p:1', scope: Mutating, %s}]}", c.policy, c.entry)
			request := requestOf(t, pod(""), "")
			verdict := admit(t, chainOf(t, text, env), request)
			wantDenial(t, verdict, c.denial)
			wantText(t, "the warning", strings.Join(verdict.Warnings, "\n"), c.warning)
			if observed != c.verdict || string(verdict.Object) != string(request.Object) {
				t.Errorf("observed %q, and the object is %s", observed, verdict.Object)
			}
		})
	}
}

func TestAPluginSeesEarlierEditsAndLaterOnesSeeItsOwn(t *testing.T) {
	env := online(func(_ context.Context, r *Request) (plugin.Result, error) {
		const edited = "cache/hub/app:1"
		return plugin.Result{
			Allowed: strings.Contains(string(r.Object), edited) && strings.Contains(string(r.Review), edited),
			Patch:   []plugin.PatchOperation{{Op: "add", Path: "/metadata/labels/seen", Value: "yes"}},
		}, nil
	})
	chain := chainOf(t, "plugins: ["+cached+", {path: 'p:1'}, {scope: Mutating, labels: [{key: seen}], builtin: add_sidecar}]", env)
	r := requestOf(t, pod(running("app:1")), "")
	r.Review = []byte(`{"request":{"object":` + string(r.Object) + `}}`)
	r.Scope = Mutating
	verdict := chain.Review(t.Context(), r)
	wantDenial(t, verdict, "")
	wantText(t, "the patch", string(verdict.Patch), "fromMutation")
}
