package rbacdiff

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/object"
)

const (
	app     = "{kind: ServiceAccount, namespace: a, name: app}"
	getPods = `{apiGroups: [""], resources: [pods], verbs: [get]}`
)

func document(kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {%s}, %s}\n", kind, metadata, rest)
}

// binding binds a ClusterRole in a namespace, or for "" everywhere.
func binding(namespace, role, subject string) string {
	rest := fmt.Sprintf("roleRef: {kind: ClusterRole, name: %s}, subjects: [%s]", role, subject)
	if namespace == "" {
		return document("ClusterRoleBinding", "name: "+role, rest)
	}
	return document("RoleBinding", "name: "+role+", namespace: "+namespace, rest)
}

func clusterRole(metadata, rules string) string {
	return document("ClusterRole", metadata, "rules: ["+rules+"]")
}

func everywhereWith(rules string) string {
	return clusterRole("name: r", rules) + binding("", "r", app)
}

func within(namespace, rules string) string {
	return document("Role", "name: r, namespace: "+namespace, "rules: ["+rules+"]") +
		document("RoleBinding", "name: r, namespace: "+namespace, "roleRef: {kind: Role, name: r}, subjects: ["+app+"]")
}

func rule(groups, resources, verbs string) string {
	return fmt.Sprintf("{apiGroups: [%s], resources: [%s], verbs: [%s]},", groups, resources, verbs)
}

func aggregate(metadata, label string) string {
	return document("ClusterRole", metadata, "aggregationRule: {clusterRoleSelectors: [{matchLabels: {"+label+"}}]}, rules: ["+rule("x", "overwritten", "get")+"]")
}

func parse(tb testing.TB, text string) []*object.Object {
	tb.Helper()
	if text == "" {
		return nil
	}
	objects, findings := input.Stream("rbac.yaml", strings.NewReader(text), input.Options{})
	if len(findings) > 0 {
		tb.Fatal(findings)
	}
	return objects
}

func lines(changes []Change, gains, loses string) []string {
	var all []string
	for _, change := range changes {
		subject := strings.TrimPrefix(change.Subject+" ", "ServiceAccount/a/app ")
		for _, right := range change.Gained {
			all = append(all, subject+gains+right.String())
		}
		for _, right := range change.Lost {
			all = append(all, subject+loses+right.String())
		}
	}
	slices.Sort(all)
	return all
}

func TestCompare(t *testing.T) {
	const core = `""`
	nested := aggregate("name: top, labels: {to: mid}", "to: top") + aggregate("name: mid, labels: {to: top}", "to: mid") + binding("", "top", app)
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"equal": {everywhereWith(getPods), everywhereWith(getPods), nil},
		"reordered rules": {
			everywhereWith(rule(core, "pods, secrets", "get, list")), everywhereWith(rule(core, "secrets", "list, get") + rule(core, "pods", "list, get")), nil,
		},
		"new unbound role": {"", clusterRole("name: r", getPods), []string{"holders of ClusterRole r +get on pods where it is bound"}},
		"unbound ClusterRole widened": {
			clusterRole("name: r", getPods), clusterRole("name: r", rule(core, "pods, secrets", "get")),
			[]string{"holders of ClusterRole r +get on secrets where it is bound"},
		},
		"unbound Role widened": {
			document("Role", "name: r, namespace: a", "rules: []"), document("Role", "name: r, namespace: a", "rules: ["+getPods+"]"),
			[]string{"holders of Role a/r +get on pods in a"},
		},
		"only the binding is new": {clusterRole("name: r", getPods), everywhereWith(getPods), []string{"+get on pods in all namespaces"}},
		"grouped": {
			"", everywhereWith(rule(core, "pods", "list, get") + rule("apps", "deployments/scale", "get, list") + rule(core, "secrets", "get")),
			[]string{"+get on secrets in all namespaces", "+get, list on deployments.apps/scale, pods in all namespaces"},
		},
		"namespaces grouped":  {"", within("b", getPods) + within("a", getPods), []string{"+get on pods in a, b"}},
		"ClusterRole to Role": {everywhereWith(getPods), within("a", getPods), []string{"-get on pods in all namespaces except a"}},
		"a RoleBinding grants no nodes or URLs": {
			everywhereWith(rule(core, "nodes", "get") + "{nonResourceURLs: [/metrics], verbs: [get]}"),
			clusterRole("name: r", rule(core, "nodes", "get")+"{nonResourceURLs: [/metrics], verbs: [get]}") + binding("a", "r", app),
			[]string{"-get on URL /metrics cluster-wide", "-get on nodes cluster-wide"},
		},
		"wildcard covers":  {everywhereWith(rule("'*'", "'*'", "'*'")), everywhereWith(rule("'*'", "'*'", "'*'")) + within("a", getPods), nil},
		"wildcard implies": {"", everywhereWith(rule("'*'", "'*'", "'*'") + getPods), []string{"+every verb on every resource in all namespaces"}},
		"wildcard narrowed": {
			within("a", rule(core, "pods", "'*'")), within("a", getPods), []string{"-every verb on pods in a, apart from narrower rights that stay"},
		},
		"any resource's scale": {
			within("a", rule("apps", "'*/scale'", "get")), within("a", rule("apps", "'*/scale', deployments/scale, deployments", "get")),
			[]string{"+get on deployments.apps in a"},
		},
		"pods/* is no wildcard": {
			within("a", rule(core, "'pods/*'", "get")), within("a", rule(core, "'pods/*', pods/log", "get")), []string{"+get on pods/log in a"},
		},
		"names": {
			within("a", `{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [k, l]}`),
			within("a", `{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [l, p, m]}`),
			[]string{"+get on secrets named m, p in a", "-get on secrets named k in a"},
		},
		"URL prefix": {
			everywhereWith("{nonResourceURLs: ['/healthz/*'], verbs: [get]}"),
			everywhereWith("{nonResourceURLs: ['/healthz/*', /healthz/etcd, /healthz], verbs: [get]}"),
			[]string{"+get on URL /healthz cluster-wide"},
		},
		"unknown role":  {"", binding("a", "other", "{kind: User, name: dev}"), []string{"User/dev +whatever ClusterRole other grants in a"}},
		"bound to edit": {"", binding("a", "edit", app), []string{"+whatever ClusterRole edit grants in a"}},
		"view to edit": {
			binding("a", "view", app), binding("a", "edit", app), []string{"+whatever ClusterRole edit grants in a, apart from narrower rights that stay"},
		},
		"spellings of a subject": {
			binding("a", "view", "{kind: ServiceAccount, name: app}"), binding("a", "view", "{kind: User, name: 'system:serviceaccount:a:app'}"), nil,
		},
		"a group covers its accounts": {
			binding("a", "view", app), binding("a", "view", "{kind: Group, name: 'system:serviceaccounts:a'}"),
			[]string{"Group/system:serviceaccounts:a +whatever ClusterRole view grants in a"},
		},
		"aggregation in a cycle": {nested, nested + clusterRole("name: part, labels: {to: mid}", getPods), []string{"+get on pods in all namespaces"}},
		"an aggregate's own rules are void": {
			"", aggregate("name: top", "to: top") + binding("a", "top", app),
			[]string{"+whatever any other ClusterRole that matches {to=top} grants in a"},
		},
		"aggregates into edit": {
			binding("a", "admin", app), binding("a", "admin", app) + clusterRole("name: part, labels: {"+aggregateTo+"edit: 'true'}", getPods),
			[]string{"+get on pods in a", "holders of ClusterRole admin +get on pods where it is bound", "holders of ClusterRole edit +get on pods where it is bound"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := parse(t, c.before), parse(t, c.after)
			if got := lines(Compare(before, after), "+", "-"); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if got := lines(Compare(after, before), "-", "+"); !slices.Equal(got, c.want) {
				t.Errorf("backwards: got %q, want %q", got, c.want)
			}
		})
	}
}

func TestJSONIsStable(t *testing.T) {
	const want = `[{"subject":"ServiceAccount/a/app","lost":[` +
		`{"verbs":["get","list"],"resources":["jobs.batch","secrets"],"scope":"allNamespaces"},` +
		`{"verbs":["get"],"resources":["pods"],"scope":"allNamespaces","exceptNamespaces":["a","b"]}]}]`
	before := parse(t, everywhereWith(rule(`""`, "secrets", "list, get")+rule("batch", "jobs", "get, list")+getPods))
	after := parse(t, within("b", getPods)+within("a", getPods))
	for range 20 {
		if got, err := json.Marshal(Compare(before, after)); err != nil || string(got) != want {
			t.Fatalf("got %s, %v", got, err)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	rules := rule("apps, batch", "a, b, c, d, e, f, g, h, i, j", "get, list, watch, create, update, delete")
	before := parse(b, everywhereWith(rules))
	for name, after := range map[string][]*object.Object{"equal": parse(b, everywhereWith(rules)), "changed": parse(b, everywhereWith(rules+getPods))} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Compare(before, after)
			}
		})
	}
}
