package webhook

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"precast.dev/precast/internal/domain/admission/policyfile"
	"precast.dev/precast/internal/files/input"
)

func TestPolicyFilesAreReadAsTheRenderReadsThem(t *testing.T) {
	const header = "apiVersion: precast.dev/v1alpha1\nkind: AdmissionPolicy\nmetadata: {name: p}\n"
	const entry = "{name: a, builtin: generic, dryRun: yes, labels: [{key: audit, value: on}]}"
	const policy = header + "spec: {plugins: [" + entry + "]}\n"
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: v}\ndata:\n  veradco.yaml: |\n    plugins: [" + entry + "]\n"
	const naming = header + "spec: {veradcoConfigMap: {name: v}}\n"
	for name, c := range map[string]struct{ text, err string }{
		"a policy":               {text: policy + "---\n"},
		"BOM and CRLF":           {text: "\uFEFF" + strings.ReplaceAll(policy, "\n", "\r\n")},
		"UTF-16":                 {text: "\xff\xfe" + strings.Join(strings.Split(policy, ""), "\x00") + "\x00"},
		"in a List":              {text: "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(policy, "\n", "\n  ")},
		"a veradco file":         {text: "failOnPluginLoadingFails: Off\nplugins: [" + entry + "]"},
		"its ConfigMap":          {text: configMap},
		"a named ConfigMap":      {text: configMap + "---\n" + naming},
		"a missing ConfigMap":    {naming, "ConfigMap/v is not among the inputs"},
		"a fault in a ConfigMap": {strings.Replace(configMap, "dryRun", "dryrun", 1), "policy.yaml:6"},
		"an empty file":          {"# nothing", "holds no AdmissionPolicy"},
		"another kind":           {"{apiVersion: v1, kind: Pod}", "holds no AdmissionPolicy"},
		"another version":        {strings.Replace(policy, "v1alpha1", "v2", 1), `found "precast.dev/v2"`},
		"a misspelt field":       {"plugins: [{kind: Pod}]", "kinds"},
		"a quoted boolean":       {"plugins: [{dryRun: 'yes'}]", "must be true or false"},
		"two policies":           {"plugins: []\n---\nplugins: []", "more than one policy"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "policy.yaml")
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			file, err := readPolicyFile(path)
			if err != nil || c.err != "" {
				if err == nil || c.err == "" || !strings.Contains(err.Error(), c.err) {
					t.Fatalf("got the error %v, want %q", err, c.err)
				}
				return
			}
			if got := file.policy.Spec.Plugins[0]; !got.DryRun || got.Labels[0].Value != "on" {
				t.Errorf("read %+v", got)
			}
			objects, findings := input.Paths([]string{path}, nil, input.Options{})
			if len(findings) > 0 || len(objects) == 0 {
				t.Fatalf("the render reads %v, with %v", objects, findings)
			}
			rendered, findings := policyfile.Read(objects[len(objects)-1], objects, input.VeradcoPolicy)
			if len(findings) > 0 || !reflect.DeepEqual(rendered.AdmissionPolicy, file.policy) {
				t.Errorf("the render reads %+v, with %v", rendered, findings)
			}
		})
	}
}
