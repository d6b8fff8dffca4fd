package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
	"precast.dev/precast/internal/input"
	"precast.dev/precast/internal/node"
)

const widgetDefinition = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetry.example.com}
spec: {group: example.com, names: {kind: Widget, plural: widgetry}}
`

// rulesOf returns the webhook rules of a policy with one entry, a line each.
func rulesOf(t *testing.T, entry string) []string {
	t.Helper()
	text := "apiVersion: precast.dev/v1alpha1\nkind: AdmissionPolicy\nmetadata: {name: house}\n" +
		"spec: {webhook: {namespace: hooks}, plugins: [{name: one, " + entry + "}]}" + widgetDefinition
	objects, findings := input.Paths([]string{"-"}, strings.NewReader(text), input.Options{})
	out := Transformer{}.Transform(&generate.Inputs{Objects: objects}, generate.Output{Findings: findings})
	if out.Findings.Count(finding.Error) > 0 {
		t.Fatal(out.Findings)
	}
	var lines []string
	for _, o := range out.Objects {
		hook := node.Get(o.Build(), "webhooks", "0")
		for _, rule := range node.Items(node.Get(hook, "rules")) {
			line := fmt.Sprintf("%s %s %s %s", node.Text(hook, "clientConfig", "service", "path"),
				node.JSON(node.Get(rule, "apiGroups")), node.JSON(node.Get(rule, "resources")), node.JSON(node.Get(rule, "operations")))
			lines = append(lines, strings.ReplaceAll(line, `"`, ""))
		}
	}
	return lines
}

func TestRulesAreNoWiderThanTheFilters(t *testing.T) {
	const cel, tag = "scope: Validating, cel: {expression: 'true'}, ", "builtin: forbid_tag, configuration: 'tagToForbid: x', "
	for name, c := range map[string]struct {
		entry string
		want  []string
	}{
		"listed kinds":     {cel + "kinds: '^(Stateful|Daemon)Set$', operations: CREATE", []string{"/validate [apps] [daemonsets,statefulsets] [CREATE]"}},
		"irregular plural": {cel + "kinds: '^Ingress(Class)?$', operations: DELETE", []string{"/validate [networking.k8s.io] [ingressclasses,ingresses] [DELETE]"}},
		"defined kind":     {cel + "kinds: ^Widget$, operations: CREATE", []string{"/validate [example.com] [widgetry] [CREATE]"}},
		"unknown kind":     {cel + "kinds: '^(Pod|Gadget)$', operations: CREATE", []string{"/validate [*] [*] [CREATE]"}},
		"negated kinds":    {cel + "kinds: '(!~)^Pod$', operations: CREATE", []string{"/validate [*] [*] [CREATE]"}},
		"connection":       {cel + "kinds: ^PodExecOptions$, operations: CONNECT", []string{"/validate [] [pods/exec] [CONNECT]"}},
		"endpoint":         {tag + "endpoints: /validate/deployments, operations: CREATE", []string{"/validate [apps] [deployments] [CREATE]"}},
		"ephemeral":        {tag + "kinds: ^Pod$, operations: UPDATE", []string{"/validate [] [pods,pods/ephemeralcontainers] [UPDATE]"}},
		"never matching":   {tag + "kinds: ^Service$", nil},
	} {
		t.Run(name, func(t *testing.T) {
			if got := rulesOf(t, c.entry); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
