package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/pipeline/render"
)

func TestIsolateHoldsOnlyWhatAnErrorTouches(t *testing.T) {
	const sources = `
{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: plain, namespace: a}}
---
{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: special, namespace: a,
  annotations: {sveltosagent.projectsveltos.io/config-override-ref: own}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: good, namespace: a}, spec: {namespaceScoped: true}}
`
	patch := func(namespace, name, operation string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: %s}, data: {p: %q}}\n",
			name, namespace, fmt.Sprintf("target: {kind: Deployment}\npatch: '[%s]'", operation))
	}
	manager := func(spec string) string {
		return "---\n{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: bad, namespace: b}, spec: " + spec + "}\n"
	}
	const (
		sound   = `{"op": "add", "path": "/metadata/labels/team", "value": "x"}`
		failing = `{"op": "test", "path": "/spec/replicas", "value": 7}`
		invalid = `{"op": "replace", "path": "/spec/replicas", "value": -1}`
	)
	global, own := patch("projectsveltos", "global", sound), patch("a", "own", sound)
	for name, c := range map[string]struct{ inputs, setting, value, held string }{
		"nothing wrong":        {inputs: global + own},
		"global patch missing": {inputs: own, held: "plain"},
		"global patch fails":   {inputs: patch("projectsveltos", "global", failing) + own, held: "plain"},
		"merged global fails": {
			inputs: patch("projectsveltos", "global", failing) + own, setting: "sveltos.overridePolicy", value: "Merge",
			held: "plain special",
		},
		"own patch missing":       {inputs: global, held: "special"},
		"own patch unreadable":    {inputs: global + patch("a", "own", "{"), held: "special"},
		"own patch makes a fault": {inputs: global + patch("a", "own", invalid), held: "special"},
		"manager invalid":         {inputs: global + own + manager("{namespaceScoped: true, image: 'a:b'}"), held: "bad"},
		"scopes mixed":            {inputs: global + own + manager("{}"), held: "bad good"},
		"Sveltos setting wrong":   {inputs: global + own, setting: "sveltos.version", value: "v9.0.0", held: "plain special"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, findings := input.Stream("in", strings.NewReader("---"+sources+c.inputs), input.Options{})
			if findings.Failed() {
				t.Fatal(findings)
			}
			settings := map[string]string{"sveltos.agent.patchConfigMap": "global"}
			if c.setting != "" {
				settings[c.setting] = c.value
			}
			result := render.Isolate(objects, render.Options{Settings: settings})

			var held, rendered []string
			for id := range result.Held {
				held = append(held, id.Name)
			}
			if slices.Sort(held); strings.Join(held, " ") != c.held {
				t.Errorf("held %v, want %q; findings: %v", held, c.held, result.Findings)
			}
			for _, o := range result.Generated {
				rendered = append(rendered, o.Source.Name)
			}
			for _, source := range []string{"plain", "special", "good"} {
				if slices.Contains(held, source) == slices.Contains(rendered, source) {
					t.Errorf("%s must be either held or rendered: held %v, rendered %v", source, held, rendered)
				}
			}
		})
	}
}
