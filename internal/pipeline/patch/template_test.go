package patch

import (
	"strings"
	"testing"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func treeOfYAML(t *testing.T, text string) *node.Node {
	t.Helper()
	documents, err := node.ParseYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0].Content[0]
}

func TestTemplatesGiveTextOrAnError(t *testing.T) {
	data := treeOfYAML(t, `{C: {labels: {a.b/c: "x: [1]", none: null}, on: true, ports: [80]}}`)
	for template, want := range map[string]string{
		`{{ index .C.labels "a.b/c" }}`:               "x: [1]",
		`{{ if .C.on }}{{ index .C.ports 0 }}{{end}}`: "80",
		`{{ "{{" }}`:                  "{{",
		`{{ .C.labels.b }}`:           `error: reads the key "b"`,
		`{{ .C.labels.none }}`:        `error: reads the key "none"`,
		`{{ index .C.labels "x/y" }}`: `error: reads the key "x/y"`,
		`{{ index .C.ports 1 }}`:      "error: there is no item 1",
		`{{ .C.labels }}`:             "error: a mapping or a list",
		`{{ .C.labels | urlquery }}`:  "error: a mapping or a list",
		`{{ printf "%p" .C }}`:        "error: a mapping or a list",
		`{{ now }}`:                   `error: function "now" not defined`,
	} {
		var filled Filled
		compiled, err := NewTemplate("- {op: add, path: /a, value: '"+template+"'}", nil)
		if err == nil {
			filled, err = compiled.Fill(data)
		}
		if problem, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got the error %v, want %s", template, err, want)
		} else if !fails && !node.Equal(filled.Operations()[0].Value, node.String(want)) {
			t.Errorf("%s gives %s, want %q", template, node.JSON(filled.Operations()[0].Value), want)
		}
	}
}

// The final check sees only one of the objects whose values are Checked, so none of those may be one that it would refuse.
func TestCheckedValuesPassTheFinalCheck(t *testing.T) {
	deployment := treeOfYAML(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: b}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`)
	pod := func(fields string) string { return "spec: {" + fields + "}" }
	container := func(fields string) string { return pod("containers: [{name: c, " + fields + "}]") }
	for _, fields := range []string{
		"metadata: {labels: {k: V}}", "metadata: {annotations: {k: V}}", pod("nodeSelector: {k: V}"), pod("hostname: V"), pod("subdomain: V"),
		pod("serviceAccountName: V"), pod("priorityClassName: V"), pod("runtimeClassName: V"), pod("nodeName: V"), pod("imagePullSecrets: [{name: V}]"),
		pod("tolerations: [{key: k, value: V}]"), pod("volumes: [{name: v, secret: {secretName: V}}]"), pod("volumes: [{name: v, configMap: {name: V}}]"),
		pod("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{key: k, operator: In, values: [V]}]}]}}}"),
		container("image: V"), container("args: [V]"), container("command: [V]"), container("env: [{name: e, value: V}]"),
		container("envFrom: [{secretRef: {name: V}}]"), container("env: [{name: e, valueFrom: {configMapKeyRef: {key: k, name: V}}}]"),
	} {
		compiled, err := NewTemplate("{kind: Deployment, metadata: {name: any}, spec: {template: {"+strings.Replace(fields, "V", `"{{ .v }}"`, 1)+"}}}", nil)
		if err != nil {
			t.Fatal(err)
		}
		checked := 0
		for _, value := range []string{"", "eu-1", "EU_1", "a.b", "12", "a b", " a", "a/b:c", "-a", "é", strings.Repeat("a", 64), strings.Repeat("a", 300)} {
			filled, err := compiled.Fill(node.StringMap(map[string]string{"v": value}))
			if err != nil {
				t.Fatal(err)
			} else if !filled.Checked {
				continue
			}
			checked++
			patched, err := filled.Apply(deployment, deployment)
			if err != nil {
				t.Fatal(err)
			}
			if problems := apicheck.Object(object.New(patched).ID, patched); len(problems) > 0 {
				t.Errorf("%s: %q counts as checked, but: %v", fields, value, problems)
			}
		}
		if checked == 0 {
			t.Errorf("%s: no value counts as checked", fields)
		}
	}
}
