package admission

import (
	"cmp"
	"context"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	noLatest = `{builtin: forbid_tag, configuration: "tagToForbid: ':latest$'"}`
	cached   = `{builtin: registry_cache, configuration: "replacements: [{find: '^quay.io/(.*)', replace: 'cache/quay/$1'}, ` +
		`{find: '^(.*)$', replace: 'cache/hub/$1'}]"}`
	proxied  = `{builtin: add_sidecar, configuration: "{container: {name: proxy, image: 'proxy:1'}, volumes: [{name: tmp, emptyDir: {}}], annotations: {a/b: c}}"}`
	labelled = `{builtin: enforce_labels, configuration: "labels: {team: '^shop$'}"}`
)

func templated(kind, metadata, template string) string {
	return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: d, " + metadata + "}, spec: {template: {" + template + "}}}"
}

func manager(namespace, spec string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: m, namespace: " + namespace + "}, spec: {" + spec + "}}"
}

func TestBuiltins(t *testing.T) {
	latest, pinned := "spec: {"+running("app:latest")+"}", "spec: {"+running("app:1")+"}"
	cases := map[string]struct{ plugins, object, old, denial, want string }{
		"a forbidden tag":        {plugins: noLatest, object: pod(running("app:latest")), denial: "forbid_tag: container app uses the image app:latest"},
		"another tag":            {plugins: noLatest, object: pod(running("app:1"))},
		"no tag":                 {plugins: noLatest, object: pod(running("host:5000/app")), denial: "no tag means :latest"},
		"a digest":               {plugins: noLatest, object: pod(running("app@sha256:ab"))},
		"an init container":      {plugins: noLatest, object: pod("initContainers: [{name: i, image: i}]"), denial: "container i "},
		"an ephemeral container": {plugins: noLatest, old: pod(""), object: pod("ephemeralContainers: [{name: e, image: e}]"), denial: "container e "},
		"a CronJob": {
			plugins: noLatest, denial: "app:latest",
			object: "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {" + latest + "}}}}}",
		},
		"an old ReplicaSet can shrink": {plugins: noLatest, old: templated("ReplicaSet", "", latest), object: templated("ReplicaSet", "", latest)},
		"an old Deployment must mend": {
			plugins: noLatest, old: templated("Deployment", "", latest), object: templated("Deployment", "", latest), denial: "app:latest",
		},
		"a deletion":      {plugins: noLatest + "," + labelled, old: templated("Deployment", "", latest)},
		"veradco's plug1": {plugins: "{path: /app/plugins/built-in-plug1.so}", object: pod(running("app:latest")), denial: "app:latest"},
		"veradco's basic": {plugins: "{path: /app/plugins/built-in-basic.so}", object: pod("")},

		"a good label":    {plugins: labelled, object: pod("")},
		"a missing label": {plugins: labelled, object: templated("Deployment", "", ""), denial: "the label team is missing"},
		"a wrong label":   {plugins: labelled, object: templated("Deployment", "labels: {team: x}", ""), denial: `is "x", which does not match ^shop$`},

		"the first rule rewrites": {
			plugins: cached, object: pod("initContainers: [{name: i, image: 'i:1'}], " + running("quay.io/app:1")),
			want: pod("initContainers: [{name: i, image: 'cache/hub/i:1'}], " + running("cache/quay/app:1")),
		},
		"an owned ReplicaSet is not edited": {plugins: cached + "," + proxied, object: templated("ReplicaSet", "ownerReferences: [{name: d}]", pinned)},
		"a running Pod is not edited":       {plugins: cached + "," + proxied, old: pod(running("app:1")), object: pod(running("app:1"))},
		"a sidecar, then its image": {
			plugins: proxied + "," + cached, object: templated("Deployment", "", pinned),
			want: templated("Deployment", "", `metadata: {annotations: {a/b: c}}, spec: {volumes: [{name: tmp, emptyDir: {}}],
 containers: [{name: app, image: 'cache/hub/app:1'}, {name: proxy, image: 'cache/hub/proxy:1'}]}`),
		},
		"a native sidecar": {
			plugins: `{builtin: add_sidecar, configuration: "container: {name: s, image: s, restartPolicy: Always}"}`,
			object:  pod(""), want: pod("initContainers: [{name: s, image: s, restartPolicy: Always}]"),
		},
		"veradco's sidecar": {
			plugins: "{path: /app/plugins/built-in-add_dummy_sidecar.so}", object: "{apiVersion: v1, kind: Pod, metadata: {annotations: null}, spec: {}}",
			want: "{apiVersion: v1, kind: Pod, metadata: {annotations: {origin: fromMutation}}, spec: {}}",
		},
		"a judge sees later edits": {
			plugins: noLatest + `, {builtin: registry_cache, configuration: "replacements: [{find: ':latest$', replace: ':1'}]"}`,
			object:  pod(running("app:latest")), want: pod(running("app:1")),
		},

		"a true expression": {
			plugins: `{cel: {expression: "object.spec.priority + 1 == 3 && object.spec.hostPID && oldObject == null"}}`, object: pod("priority: 2, hostPID: true"),
		},
		"a false expression": {
			plugins: `{name: n1, cel: {expression: "request.kind.kind != 'Pod' || 'ops' in request.userInfo.groups", message: no pods}}`,
			object:  pod(""), denial: "n1: no pods",
		},
		"a missing field":    {plugins: `{cel: {expression: object.spec.hostPID}}`, object: pod(""), denial: "the plugin failed: no such key: hostPID"},
		"not a boolean":      {plugins: `{cel: {expression: object.kind}}`, object: pod(""), denial: "gives string, not bool"},
		"no object to read":  {plugins: `{cel: {expression: object.spec.hostPID}}`, old: pod("")},
		"a guarded deletion": {plugins: `{operations: DELETE, cel: {expression: "oldObject.metadata.name != 'p'"}}`, old: pod(""), denial: "is false: oldObject"},
		"a costly expression": {
			object: pod("l: [0,1,2,3,4,5,6,7,8,9]"), denial: "cost limit exceeded",
			plugins: `{timeout: 1m, cel: {expression: "[object.spec.l].all(l, l.all(a, l.all(b, l.all(c, l.all(d, l.all(e, l.all(f, a+b+c+d+e+f >= 0)))))))"}}`,
		},

		"a second scope":      {plugins: "{builtin: rollouts_scope}", object: manager("b", ""), denial: "cannot run beside"},
		"the same scope":      {plugins: "{builtin: rollouts_scope}", object: manager("b", "namespaceScoped: true")},
		"the only one widens": {plugins: "{builtin: rollouts_scope}", old: manager("a", "namespaceScoped: true"), object: manager("a", "")},
		"the scope is kept":   {plugins: "{builtin: rollouts_scope}", old: manager("b", ""), object: manager("b", "version: v2")},
		"a forbidden scope": {
			plugins: "{builtin: rollouts_scope, configuration: 'allowedScope: Namespace'}", object: manager("a", ""), denial: "allowedScope is Namespace",
		},
	}
	existing := rollouts.Read(object.New(treeOf(t, manager("a", "namespaceScoped: true"))))
	env := Environment{Managers: func(context.Context) ([]rollouts.Manager, error) { return []rollouts.Manager{existing}, nil }}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			chain, request := chainOf(t, "plugins: ["+c.plugins+"]", env), requestOf(t, c.object, c.old)
			verdict := admit(t, chain, request)
			wantDenial(t, verdict, c.denial)
			if c.object == "" {
				return
			}
			if want := node.JSON(treeOf(t, cmp.Or(c.want, c.object))); !jsonpatch.Equal(verdict.Object, want) {
				t.Errorf("got  %s\nwant %s", verdict.Object, want)
			}
			asTree := request
			asTree.Scope, asTree.Object, asTree.Tree = Mutating, nil, treeOf(t, c.object)
			edited := asTree.Tree
			for _, step := range chain.Review(t.Context(), asTree).Steps {
				if step.Edited != nil {
					edited, _ = step.Edited()
				}
			}
			if !jsonpatch.Equal(node.JSON(edited), verdict.Object) {
				t.Errorf("as a tree, got %s", node.JSON(edited))
			}
			request.Scope, request.Object = Mutating, verdict.Object
			if again := chain.Review(t.Context(), request); again.Patch != nil {
				t.Errorf("a second pass patches %s", again.Patch)
			}
		})
	}
}

// BenchmarkBuiltinChain takes a Pod of 2 KB through four built-ins, in both phases.
func BenchmarkBuiltinChain(b *testing.B) {
	chain := chainOf(b, "plugins: ["+proxied+","+cached+","+noLatest+","+labelled+"]", Environment{})
	variables := strings.Repeat("{name: SOME_VARIABLE, value: some-value}, ", 40)
	request := requestOf(b, pod("containers: [{name: app, image: 'app:1', env: ["+variables+"]}]"), "")
	b.ReportAllocs()
	for b.Loop() {
		r := request
		r.Scope = Mutating
		r.Object, r.Scope = chain.Review(b.Context(), r).Object, Validating
		if verdict := chain.Review(b.Context(), r); !verdict.Allowed {
			b.Fatal(verdict.Message)
		}
	}
}
