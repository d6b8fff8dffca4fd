package admission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

const widgetDefinition = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetry.example.com}
spec: {group: example.com, names: {kind: Widget, plural: widgetry}}
`

func policyOf(name, webhook, entries string) string {
	return "---\napiVersion: precast.dev/v1alpha1\nkind: AdmissionPolicy\nmetadata: {name: " + name + "}\n" +
		"spec: {webhook: {" + webhook + "}, plugins: [" + entries + "]}\n"
}

func transform(text string) generate.Output {
	objects, findings := input.Paths([]string{"-"}, strings.NewReader(text), input.Options{})
	return Transformer{}.Transform(&generate.Inputs{Objects: objects}, generate.Output{Findings: findings})
}

func transformed(t *testing.T, text string) generate.Output {
	t.Helper()
	out := transform(text)
	if out.Findings.Count(finding.Error) > 0 {
		t.Fatal(out.Findings)
	}
	return out
}

// rulesOf returns the webhook rules of a policy with one entry, a line each.
func rulesOf(t *testing.T, entry string) []string {
	t.Helper()
	var lines []string
	for _, o := range transformed(t, policyOf("house", "namespace: hooks", "{name: one, "+entry+"}")+widgetDefinition).Objects {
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
		"resize":           {cel + "kinds: ^Pod$, operations: UPDATE", []string{"/validate [] [pods,pods/ephemeralcontainers,pods/resize] [UPDATE]"}},
		"scale":            {cel + "kinds: ^Rollout$, operations: UPDATE", []string{"/validate [argoproj.io] [rollouts,rollouts/scale] [UPDATE]"}},
		"others":           {cel + "kinds: '^(Pod|Secret)$', endpoints: /validate/others, operations: CREATE", []string{"/validate [] [pods,secrets] [CREATE]"}},
		"all but pods":     {cel + "kinds: '^(Pod|Secret)$', endpoints: '(!~)/pods', operations: CREATE", []string{"/validate [] [secrets] [CREATE]"}},
		"never matching":   {tag + "kinds: ^Service$", nil},
	} {
		t.Run(name, func(t *testing.T) {
			if got := rulesOf(t, c.entry); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyEnforcedEntriesFailClosed(t *testing.T) {
	const (
		judge  = "{builtin: forbid_tag, configuration: 'tagToForbid: x'}"
		trial  = "{builtin: add_sidecar, dryRun: true}"
		warmer = `{builtin: registry_cache_warmer, configuration: 'proxyCaches: [{regexURL: (.*), replacementOCI: "https://harbor.example/$1"}]'}`
	)
	for entries, want := range map[string][]string{
		judge + "," + warmer: {"Fail"},
		warmer:               {"Ignore"},
		trial + "," + judge:  {"Ignore", "Fail"},
	} {
		var got []string
		for _, o := range transformed(t, policyOf("house", "namespace: hooks, warmerSecret: robot", entries)).Objects {
			if policy := node.Text(o.Build(), "webhooks", "0", "failurePolicy"); policy != "" {
				got = append(got, policy)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", entries, got, want)
		}
	}
}

func TestWebhooksThatWaitForEachOther(t *testing.T) {
	const judge = "builtin: forbid_tag, configuration: 'tagToForbid: forbidden'"
	for name, c := range map[string]struct {
		webhook, filter string
		errors          int
	}{
		"two namespaces":   {"namespace: b", "", 1},
		"one namespace":    {"namespace: a", "", 0},
		"an exemption":     {"namespace: b, exemptNamespaces: [a]", "", 0},
		"other namespaces": {"namespace: b", "namespaces: ^shop$, ", 0},
		"other kinds":      {"namespace: b", "kinds: ^Job$, ", 0},
		"a dry run":        {"namespace: b", "dryRun: true, ", 0},
	} {
		t.Run(name, func(t *testing.T) {
			out := transform(policyOf("one", "namespace: a", "{"+judge+"}") + policyOf("two", c.webhook, "{"+c.filter+judge+"}"))
			if out.Findings.Count(finding.Error) != c.errors {
				t.Errorf("want %d errors, got %v", c.errors, out.Findings)
			}
		})
	}
}

func TestKindsThatKeepAPluginFromRunning(t *testing.T) {
	for kinds, want := range map[string]string{
		"^Deployment$":       "",
		"Set":                "",
		"(?i)^deployment$":   "",
		"(!~)^Secret$":       "",
		"(!~)^Secert$":       `"Secert" is no known kind`,
		"^Certificate$":      "",
		"^Widget$":           "",
		"^(Pod|KafkaTopic)$": "",
		"^(Pod|Deploymnet)$": `"Deploymnet" is no known kind: spell it Deployment`,
		"^deployments$":      `"deployments" is no known kind: spell it Deployment`,
		"^Kafka.*":           "matches no known kind that house[one] acts on",
	} {
		text := policyOf("house", "", "{name: one, builtin: generic, kinds: '"+kinds+"'}") + widgetDefinition
		var said []string
		for _, f := range transformed(t, strings.Replace(text, "webhook: {}, ", "", 1)).Findings {
			if f.Code != "AdmissionInputsNotJudged" {
				said = append(said, f.Message+": "+f.Fix)
			}
		}
		got := strings.Join(said, "\n")
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", kinds, got, want)
		}
	}
}

func TestAModuleThatIsNotAppliedIsDoubted(t *testing.T) {
	const module = `---
apiVersion: v1
kind: ConfigMap
metadata: {name: mod, namespace: hooks, annotations: {config.kubernetes.io/local-config: "LOCAL"}}
binaryData: {plugin: AA==}
`
	entry := "{wasm: {configMap: {name: mod, namespace: hooks}, digest: 'sha256:" + strings.Repeat("0", 64) + "'}}"
	policy := strings.Replace(policyOf("house", "namespace: hooks", entry), "spec: {", "spec: {failOnPluginLoadingFails: false, ", 1)
	for local, want := range map[string]bool{"true": true, "false": false} {
		findings := transformed(t, policy+strings.Replace(module, "LOCAL", local, 1)).Findings
		if slices.ContainsFunc(findings, func(f finding.Finding) bool { return strings.HasSuffix(f.Message, "is not in the output") }) != want {
			t.Errorf("local-config %s: got %v", local, findings)
		}
	}
}

func TestWebhookMemoryNeedsItsUnit(t *testing.T) {
	findings := transform(policyOf("house", "namespace: hooks, resources: {limits: {memory: 64m}}", "{builtin: generic}")).Findings
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error && f.Message == "64m is under 1Mi" }) {
		t.Errorf("got %v", findings)
	}
}
