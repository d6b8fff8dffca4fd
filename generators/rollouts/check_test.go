package rollouts

import (
	"slices"
	"strings"
	"testing"
)

func TestFindings(t *testing.T) {
	args := func(spec, list string) given { return given{spec: spec + "extraCommandArgs: [" + list + "]"} }
	source := func(from string) given { return given{spec: "env: [{name: A, valueFrom: {" + from + "}}]"} }
	toleration := func(fields string) given { return given{spec: "nodePlacement: {tolerations: [{" + fields + "}]}"} }
	resources := func(fields string) given { return given{spec: "controllerResources: {" + fields + "}"} }
	labels := func(entries string) given { return given{spec: "additionalMetadata: {labels: {" + entries + "}}"} }
	annotations := func(entries string) given { return given{spec: "additionalMetadata: {annotations: {" + entries + "}}"} }
	const namespaced, ha = "namespaceScoped: true, ", "ha: {enabled: true}, "
	const conflicting = "ConflictingArgument extraCommandArgs[0]"

	// Each finding is its code and the end of its field.
	tests := map[string]struct {
		given
		want string
	}{
		"repeated --namespaced":       {args(namespaced, "--namespaced"), conflicting},
		"--namespaced turned off":     {args(namespaced, "--namespaced=0"), conflicting},
		"--namespaced confirmed":      {args(namespaced, "--namespaced=true"), ""},
		"--namespaced turned on":      {args("", "--namespaced=True"), conflicting},
		"--namespaced left off":       {args("", "--namespaced=false, --namespaced-x"), ""},
		"repeated --leader-elect":     {args(ha, "--leader-elect"), conflicting},
		"--leader-elect turned off":   {args(ha, "--leader-elect=false"), conflicting},
		"--leader-elect without HA":   {args("", "--leader-elect, --leader-elect=false"), ""},
		"tagged image":                {given{spec: "image: 'r.example:80/ro:v1'"}, "InvalidImage spec.image"},
		"image with a digest":         {given{spec: "image: 'ro@" + digest + "'"}, "InvalidImage spec.image"},
		"image that is a URL":         {given{spec: "image: 'https://r.example/ro'"}, "InvalidImage spec.image"},
		"version with tag and digest": {given{spec: "version: 'v1@" + digest + "'"}, "InvalidImage spec.version"},
		"short digest":                {given{spec: "version: 'sha256:abc'"}, "InvalidImage spec.version"},
		"empty ha":                    {given{spec: "ha: {}"}, "InvalidField ha.enabled"},
		"unknown field":               {given{spec: "replicas: 3"}, "UnknownField spec.replicas"},
		"every setting": {
			given{settings: "allowedScope: cluster, image: 'A B', imagePullPolicy: always, env: [{value: x}], openShiftPlugin: {location: x}"},
			"InvalidField allowedScope, InvalidImage rollouts.image, InvalidField imagePullPolicy, InvalidField env[0].name, OddPluginLocation location",
		},
		"scope and field errors together": {
			given{spec: "imagePullPolicy: no-pull", second: "version: v1"},
			"MultipleClusterScopedRolloutManager namespaceScoped, MultipleClusterScopedRolloutManager namespaceScoped, InvalidField imagePullPolicy",
		},
		"an unreadable scope is one mistake": {given{spec: "namespaceScoped: 'true'", second: namespaced}, "InvalidField namespaceScoped"},
		"an unreadable entry is one mistake": {given{spec: "env: [A=1]"}, "InvalidField env[0]"},

		"variable name":       {given{spec: "env: [{name: A=B}]"}, "InvalidField env[0].name"},
		"value and source":    {given{spec: "env: [{name: A, value: x, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"}, "InvalidField valueFrom"},
		"no source":           {source(""), "InvalidField valueFrom"},
		"field path":          {source("fieldRef: {fieldPath: metadata.nme}"), "InvalidField fieldPath"},
		"label as field path": {source(`fieldRef: {fieldPath: "metadata.labels['a.example/b']"}`), ""},
		"resource reference":  {source("resourceFieldRef: {resource: cpu}"), "InvalidField resource"},
		"secret without key":  {source("secretKeyRef: {name: s}"), "InvalidField secretKeyRef.key"},

		"tolerating all":        {toleration("operator: Exists"), ""},
		"toleration lacks key":  {toleration("value: x"), "InvalidField key"},
		"Exists with a value":   {toleration("key: k, operator: Exists, value: x"), "InvalidField value"},
		"seconds and effect":    {toleration("key: k, effect: Never, tolerationSeconds: 1"), "InvalidField effect, InvalidField tolerationSeconds"},
		"request above limit":   {resources("requests: {cpu: 2}, limits: {cpu: 1500m}"), "InvalidField requests.cpu"},
		"unreadable limit":      {resources("requests: {cpu: 2}, limits: {cpu: lots}"), "InvalidField limits.cpu"},
		"negative and misspelt": {resources("limits: {cpu: -1, memroy: 1}"), "InvalidField limits.cpu, InvalidField limits.memroy"},
		"overcommitted device":  {resources("requests: {a.example/gpu: 1}"), `InvalidField gpu"]`},
		"claims":                {resources("claims: [{name: c}]"), "InvalidField claims"},

		"label value":          {labels("team: a b"), "InvalidField labels.team"},
		"name label changed":   {labels("app.kubernetes.io/name: mine"), `ReservedLabel name"]`},
		"name label repeated":  {labels("app.kubernetes.io/name: argo-rollouts"), ""},
		"precast's label":      {labels("precast.dev/set: x"), `ReservedLabel set"]`},
		"precast's annotation": {annotations("precast.dev/source: x"), `ReservedAnnotation source"]`},
		"local-config":         {annotations("config.kubernetes.io/local-config: 'true'"), `ReservedAnnotation local-config"]`},
		"a host's annotation":  {annotations("internal.config.kubernetes.io/path: x"), `ReservedAnnotation path"]`},
		"annotation key":       {annotations("a b: x"), `InvalidField ["a b"]`},

		"reserved plugin": {
			given{spec: "plugins: {trafficManagement: [{name: argoproj-labs/openshift, location: 'file:///p'}]}"}, "ReservedPluginName name",
		},
		"reserved only for traffic": {given{spec: "plugins: {metric: [{name: argoproj-labs/openshift, location: 'file:///p'}]}"}, ""},
		"plugin name and location":  {given{spec: "plugins: {metric: [{name: solo}]}"}, "InvalidField name, InvalidField location"},
		"odd plugin": {
			given{spec: "plugins: {metric: [{name: a/b, location: /p, sha256: abc}]}"},
			"OddPluginLocation location, OddPluginChecksum sha256",
		},

		"equal pins":     {given{pins: shopPin + "," + shopPin}, ""},
		"empty pin":      {given{pins: "{}"}, "InvalidField namespace, InvalidField selector"},
		"renaming pin":   {given{pins: "{namespace: a, selector: {app.kubernetes.io/name: mine}}"}, `ReservedLabel name"]`},
		"differing pins": {given{pins: shopPin + ", {namespace: a, selector: {app.kubernetes.io/name: argo-rollouts}}"}, "ConflictingSelectorPin [1].selector"},
		"pin and label":  {given{pins: shopPin, spec: "additionalMetadata: {labels: {team: web}}"}, "ConflictingSelectorPin selector.team"},
		"unused pin":     {given{pins: "{namespace: c, selector: {app.kubernetes.io/name: argo-rollouts}}"}, "UnusedSelectorPin namespace"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			out := test.generate(t)
			want := slices.DeleteFunc(strings.Split(test.want, ", "), func(s string) bool { return s == "" })
			if len(out.Findings) != len(want) {
				t.Fatalf("got %v, want %s", out.Findings, test.want)
			}
			for i, f := range out.Findings {
				if code, field, _ := strings.Cut(want[i], " "); string(f.Code) != code || !strings.HasSuffix(f.Field, field) {
					t.Errorf("got %v, want %s", f, want[i])
				}
			}
			if out.Findings.Failed() != (len(out.Objects) == 0) {
				t.Errorf("got %d objects with %v", len(out.Objects), out.Findings)
			}
		})
	}
}
