package scope_test

import (
	"bytes"
	"strings"
	"testing"

	"precast.dev/precast/fn"
)

const head = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n"

const inputs = head + `- apiVersion: precast.dev/v1alpha1
  kind: RenderConfig
  metadata:
    name: settings
  spec:
    shim:
      image: registry.example.com/precast-shim:v1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: reloader
    namespace: ops
  spec:
    template:
      spec:
        serviceAccountName: reloader
        volumes: []
        initContainers: null
        containers:
        - name: controller # The one that matters.
          image: reloader:v1
          env:
          - name: LOG
            value: debug
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: reloader
  rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: reloader
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reloader}
  subjects:
  - kind: ServiceAccount
    name: reloader
    namespace: ops
`

const scope = `- apiVersion: precast.dev/v1alpha1
  kind: ControllerScope
  metadata:
    name: reloader
    namespace: ops
  spec:
    deployment: reloader
    proxy: {resources: {limits: {memory: 1Gi}}}
    namespaces: [team-a]
`

func pass(t *testing.T, list string) string {
	t.Helper()
	var out bytes.Buffer
	if findings, err := fn.Run(strings.NewReader(list), &out); err != nil || len(findings) > 0 {
		t.Fatalf("%v: %v\n%s", err, findings, list)
	}
	return out.String()
}

func withoutScope(t *testing.T, list string) string {
	t.Helper()
	const start = "- apiVersion: precast.dev/v1alpha1\n  kind: ControllerScope\n"
	before, after, _ := strings.Cut(list, start)
	_, after, found := strings.Cut(after, "    namespaces: [team-a]\n")
	if !found {
		t.Fatalf("there is no ControllerScope in\n%s", list)
	}
	return before + after
}

// Under kpt, each pass reads what the last one wrote, and what the user has changed in it since.
func TestPasses(t *testing.T) {
	const subject = "  - kind: ServiceAccount\n    name: reloader\n    namespace: ops\n"
	for name, c := range map[string]struct{ old, edited string }{
		"nothing":            {"image: reloader:v1", "image: reloader:v1"},
		"the image":          {"image: reloader:v1", "image: reloader:v2 # Fixes a leak."},
		"a comment":          {"# The one that matters.", "# Ask the platform team."},
		"an env entry":       {"value: debug\n", "value: debug\n          - name: TZ\n            value: UTC\n"},
		"a container before": {"        containers:\n", "        containers:\n        - name: first\n          image: first:v1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			first := pass(t, inputs+scope)
			if !strings.Contains(first, "subjects: []") || !strings.Contains(first, "name: precast-proxy") || !strings.Contains(first, c.old) {
				t.Fatalf("the first pass wrote\n%s", first)
			}
			second := pass(t, strings.Replace(first, c.old, c.edited, 1))
			if c.old == c.edited && second != first {
				t.Errorf("the second pass turned\n%s\ninto\n%s", first, second)
			}
			if third := pass(t, second); third != second || !strings.Contains(third, c.edited) {
				t.Errorf("the third pass turned\n%s\ninto\n%s", second, third)
			}
			want := pass(t, strings.Replace(inputs, c.old, c.edited, 1))
			if got := pass(t, withoutScope(t, second)); got != want {
				t.Errorf("without the scope, got\n%s\nwant\n%s", got, want)
			}
		})
	}
	t.Run("a removed subject's comment stays", func(t *testing.T) {
		first := pass(t, strings.Replace(inputs, subject, "  # Since the audit.\n"+subject, 1)+scope)
		if second := pass(t, first); second != first || !strings.Contains(second, "# Since the audit.") {
			t.Errorf("the second pass turned\n%s\ninto\n%s", first, second)
		}
	})
	t.Run("a subject that is put back is removed again", func(t *testing.T) {
		first := pass(t, inputs+scope)
		if second := pass(t, strings.Replace(first, "  subjects: []\n", "  subjects:\n"+subject, 1)); second != first {
			t.Errorf("got\n%s\nwant\n%s", second, first)
		}
	})
	t.Run("a Namespace that loses its label loses its Role", func(t *testing.T) {
		const selected = "- apiVersion: v1\n  kind: Namespace\n  metadata:\n    name: team-b\n    labels: {team: shop}\n" +
			"- apiVersion: v1\n  kind: Namespace\n  metadata:\n    name: team-c\n    labels: {team: shop}\n"
		selecting := strings.Replace(scope, "    proxy:", "    namespaceSelector: team=shop\n    proxy:", 1)
		first := pass(t, inputs+selected+selecting)
		if second := pass(t, first); second != first || !strings.Contains(first, "--namespaces=ops,team-a,team-b,team-c\n") {
			t.Errorf("the second pass turned\n%s\ninto\n%s", first, second)
		}
		relabel := func(list string) string { return strings.Replace(list, "{team: shop}", "{team: bank}", 1) }
		if got, want := pass(t, relabel(first)), pass(t, relabel(inputs+selected)+selecting); got != want || strings.Contains(got, "namespace: team-b") {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		if got, want := pass(t, withoutScope(t, first)), pass(t, inputs+selected); got != want {
			t.Errorf("without the scope, got\n%s\nwant\n%s", got, want)
		}
	})
	t.Run("a changed sidecar is generated again", func(t *testing.T) {
		first := pass(t, inputs+scope)
		if second := pass(t, strings.Replace(first, "--health-listen=:18081", "--health-listen=:1", 1)); second != first {
			t.Errorf("got\n%s\nwant\n%s", second, first)
		}
	})
}
