package diff

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/render"
)

func stream(text string, form Form) Source {
	return Paths([]string{"-"}, strings.NewReader(text), form)
}

func mustCompare(tb testing.TB, before, after string, form Form) *Report {
	tb.Helper()
	report, findings, err := Compare(stream(before, form), stream(after, form), Options{Options: load.Options{MaxBytes: 1 << 30}})
	if err != nil {
		tb.Fatal(err, findings)
	}
	return report
}

func document(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, namespace: team}\n%s\n", apiVersion, kind, name, body)
}

func fleetOf(clusters int, image string) string {
	var text strings.Builder
	text.WriteString(document("precast.dev/v1alpha1", "RenderConfig", "fleet",
		"spec: {sveltos: {version: v1.12.0, agent: {image: '"+image+"'}, driftDetection: {enabled: true}}}"))
	for i := range clusters {
		text.WriteString(document("lib.projectsveltos.io/v1beta1", "SveltosCluster", fmt.Sprint("cluster-", i), "spec: {}"))
	}
	return text.String()
}

func rendered(tb testing.TB, inputs string) string {
	tb.Helper()
	objects, findings := input.Stream("fleet.yaml", strings.NewReader(inputs), input.Options{})
	result := render.Run(objects, render.Options{ReadFindings: findings})
	var out bytes.Buffer
	if err := output.Stream(&out, result.Manifests()); err != nil || result.Findings.Failed() {
		tb.Fatal(err, result.Findings)
	}
	return out.String()
}

func TestConsequence(t *testing.T) {
	for name, c := range map[string]struct {
		apiVersion, kind, body string
		want                   Consequence
		restarts               bool
	}{
		"replicas":             {"apps/v1", "Deployment", "spec: {replicas: %d}", Update, false},
		"pod template":         {"apps/v1", "Deployment", "spec: {template: {spec: {priority: %d}}}", Restart, true},
		"a longer field name":  {"apps/v1", "Deployment", "spec: {templates: %d}", Update, false},
		"selector":             {"apps/v1", "Deployment", "spec: {selector: {matchLabels: {a: v%d}}}", Replace, true},
		"a Service's selector": {"v1", "Service", "spec: {selector: {a: v%d}}", Update, false},
		"a Job's template":     {"batch/v1", "Job", "spec: {template: {spec: {priority: %d}}}", Replace, true},
		"roleRef":              {"rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: r%d}", Replace, false},
		"a Secret's type":      {"v1", "Secret", "type: t%d", Replace, false},
		"immutable data":       {"v1", "ConfigMap", "immutable: true\ndata: {a: v%d}", Replace, false},
		"mutable data":         {"v1", "ConfigMap", "data: {a: v%d}", Update, false},
	} {
		t.Run(name, func(t *testing.T) {
			version := func(i int) string { return document(c.apiVersion, c.kind, "x", fmt.Sprintf(c.body, i)) }
			entries := mustCompare(t, version(1), version(2), Rendered).Entries
			if len(entries) != 1 || entries[0].Consequence != c.want || entries[0].Restarts != c.restarts {
				t.Errorf("got %+v, want %s with restarts %t", entries, c.want, c.restarts)
			}
		})
	}
}

func TestFoldingTellsNamesFromWords(t *testing.T) {
	var before, after string
	for _, name := range []string{"prod", "n", "1", "stage"} {
		cluster := func(spec string) string {
			return document("lib.projectsveltos.io/v1beta1", "SveltosCluster", name, "spec: "+spec)
		}
		before += cluster("{}")
		after += cluster(`{count: 1, own: "a\n` + name + `-kubeconfig", shared: "example.com/prod/x"}`)
	}
	entries := mustCompare(t, before, after, Rendered).Entries
	if len(entries) != 1 {
		t.Fatalf("got %d entries, want 1: %+v", len(entries), entries)
	}
	for i, want := range []string{`1`, `"a\n<cluster>-kubeconfig"`, `"example.com/prod/x"`} {
		if got := string(entries[0].Changes[i].New); got != want {
			t.Errorf("change %d is %s, want %s", i, got, want)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	var before, after strings.Builder
	for i := range 1000 {
		before.WriteString(document("v1", "ConfigMap", fmt.Sprint("c", i), "data: {}"))
		after.WriteString(document("v1", "ConfigMap", fmt.Sprint("c", i), fmt.Sprintf("data: {a: '%d%s'}", i, strings.Repeat("é`", 400))))
	}
	after.WriteString(document("rbac.authorization.k8s.io/v1", "RoleBinding", "b",
		"roleRef: {kind: ClusterRole, name: admin}\nsubjects: [{kind: User, name: newcomer}]"))
	report := mustCompare(t, before.String(), after.String(), Rendered)
	for _, all := range []bool{false, true} {
		var out bytes.Buffer
		if err := report.WriteMarkdown(&out, all); err != nil {
			t.Fatal(err)
		}
		if out.Len() > 65_536 || strings.Count(out.String(), "```diff\n") != strings.Count(out.String(), "\n```\n") {
			t.Errorf("all=%t: %d bytes, or a code block is left open", all, out.Len())
		}
		for _, want := range []string{"### 1 created, 1000 updated in place", "Entries not shown", "User/newcomer"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("all=%t: lacks %q", all, want)
			}
		}
	}
}

func TestColourOnlyWhenAsked(t *testing.T) {
	report := mustCompare(t, fleetOf(1, "example.com/a:1"), fleetOf(1, "example.com/a:2"), Auto)
	var plain, coloured bytes.Buffer
	if report.WriteText(&plain, false, false) != nil || report.WriteText(&coloured, true, false) != nil ||
		strings.Contains(plain.String(), "\x1b") || !strings.Contains(coloured.String(), "\x1b") {
		t.Errorf("got %q and %q", plain.String(), coloured.String())
	}
}

func TestMarkdownListsClustersWhileTheyFit(t *testing.T) {
	for clusters, want := range map[int]string{500: "All 500<", 4000: "All 4000<", 10_000: " of 10000; "} {
		var out strings.Builder
		if err := mustCompare(t, fleetOf(clusters, "a:1"), fleetOf(clusters, "a:2"), Inputs).WriteMarkdown(&out, false); err != nil {
			t.Fatal(err)
		}
		listed := strings.Count(out.String(), "cluster-") - maxMembers
		if !strings.Contains(out.String(), want) || out.Len() > markdownBytes || listed < min(clusters, 4000) {
			t.Errorf("%d clusters: %d are listed in %d bytes, want %q in\n%.600s", clusters, listed, out.Len(), want, &out)
		}
	}
}
