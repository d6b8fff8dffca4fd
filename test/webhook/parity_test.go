package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A parityCase judges the Deployment of a RolloutManager, in a namespace of the case's name.
type parityCase struct {
	name string
	// plugins are entries without name, kinds, namespaces and braces. MODULE stands for the Go plugin.
	plugins []string
	// denial is a part of the message, and edit a part of the edited object. With neither, nothing changes.
	denial, edit string
}

const (
	toMirror  = `builtin: registry_cache, configuration: 'replacements: [{find: "^public.example/", replace: "mirror.example/"}]'`
	forbidTag = `builtin: forbid_tag, configuration: 'tagToForbid: ":v1.8.3$"'`
	mirrored  = `cel: {expression: 'object.spec.template.spec.containers.all(c, c.image.startsWith("mirror."))', message: use the mirror}`
	broken    = `cel: {expression: 'object.absent == 1'}`
)

var parityCases = []parityCase{
	{name: "forbidden-tag", plugins: []string{forbidTag}, denial: "public.example/rollouts:v1.8.3"},
	{name: "other-tag", plugins: []string{`builtin: forbid_tag, configuration: 'tagToForbid: ":latest$"'`}},
	{name: "missing-label", plugins: []string{`builtin: enforce_labels, configuration: 'labels: {cost-centre: ".+"}'`}, denial: "cost-centre"},
	{name: "cel", plugins: []string{mirrored}, denial: "use the mirror"},
	{name: "judge-sees-edit", plugins: []string{toMirror, mirrored}, edit: `"image":"mirror.example/rollouts:v1.8.3"`},
	{name: "dry-run", plugins: []string{toMirror + ", dryRun: true", forbidTag + ", dryRun: true"}},
	{name: "other-operation", plugins: []string{forbidTag + ", operations: UPDATE"}},
	{name: "negated-label", plugins: []string{forbidTag + ", labels: [{key: app.kubernetes.io/name, value: '(!~)rollouts'}]"}},
	{name: "sub-route", plugins: []string{forbidTag + ", endpoints: /validate/deployments"}, denial: "v1.8.3"},
	{name: "failure", plugins: []string{broken}, denial: "absent"},
	{name: "ignored-failure", plugins: []string{broken + ", failurePolicy: Ignore"}},
	{name: "go-plugin", plugins: []string{"wasm: MODULE, scope: Mutating"}, edit: `"wasm":"seen"`},
}

func (p parityCase) entries() string {
	var text strings.Builder
	for i, plugin := range p.plugins {
		fmt.Fprintf(&text, "  - {name: %s-%d, kinds: ^Deployment$, namespaces: ^%[1]s$, %[3]s}\n", p.name, i, plugin)
	}
	return text.String()
}

func (p parityCase) manager() string {
	return `apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata: {name: rollouts, namespace: ` + p.name + `}
spec: {image: public.example/rollouts, version: v1.8.3}`
}

// outcome is what precast makes of a case without the policy, and with it.
type outcome struct {
	plain, edited *appsv1.Deployment
	denial        error
}

// offline runs before the webhook is installed, so that the API server adds its defaults and nothing else.
func (p parityCase) offline(t *testing.T, c *cluster, module goPlugin) (o outcome) {
	stream, err := render(t, p.manager())
	check(t, err)
	o.plain = deploymentIn(t, stream)
	if stream, o.denial = render(t, p.manager(), module.policy(p.entries())); o.denial == nil {
		o.edited = deploymentIn(t, stream)
		check(t, c.Create(t.Context(), o.edited, client.DryRunAll))
	}
	return o
}

func (p parityCase) compare(t *testing.T, c *cluster, offline outcome) {
	online := offline.plain.DeepCopy()
	denial := c.Create(t.Context(), online)
	if p.denial != "" {
		expectError(t, offline.denial, "AdmissionDenied")
		expectError(t, offline.denial, p.denial)
		expectError(t, denial, "denied the request")
		expectError(t, denial, p.denial)
		return
	}
	check(t, offline.denial)
	check(t, denial)
	if got, want := content(online), content(offline.edited); !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("offline and online differ:\n%s", diff.Diff(want, got))
	}
	text, err := json.Marshal(content(online))
	check(t, err)
	if !strings.Contains(string(text), p.edit) {
		t.Errorf("%s is not in %s", p.edit, text)
	}
	if p.edit == "" && online.Spec.Template.Spec.Containers[0].Image != "public.example/rollouts:v1.8.3" {
		t.Errorf("the image was edited: %s", text)
	}
}

// content leaves out what the API server sets anew for each request.
func content(d *appsv1.Deployment) []any { return []any{d.Labels, d.Annotations, d.Spec} }
