package rollouts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// given holds YAML in flow style, without the outer braces or brackets.
type given struct {
	// spec is that of a manager in namespace a; second, if set, that of one in b.
	spec, second   string
	settings, pins string
}

func parse(t *testing.T, format string, args ...any) *node.Node {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &document); err != nil {
		t.Fatal(err)
	}
	return document.Content[0]
}

func (g given) generate(t *testing.T) generate.Output {
	t.Helper()
	const manager = "{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: m, namespace: %s}, spec: {%s}}"
	const own = "{apiVersion: precast.dev/v1alpha1, kind: %s, metadata: {name: own}, spec: {rollouts: %s}}"
	in := &generate.Inputs{Objects: []*object.Object{object.New(parse(t, manager, "a", g.spec))}}
	if g.second != "" {
		in.Objects = append(in.Objects, object.New(parse(t, manager, "b", g.second)))
	}
	in.Config = object.New(parse(t, own, schemas.KindRenderConfig, "{"+g.settings+"}"))
	in.Settings = mustDecode[schemas.RenderConfig](t, in.Config).Spec
	adoption := object.New(parse(t, own, schemas.KindAdoption, "["+g.pins+"]"))
	in.Adoptions = []generate.Adoption{{Object: adoption, AdoptionSpec: mustDecode[schemas.Adoption](t, adoption).Spec}}
	return Generator{}.Generate(in)
}

func mustDecode[T any](t *testing.T, o *object.Object) *T {
	t.Helper()
	typed, findings := decode.Input[T](o)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return typed
}

func find(t *testing.T, out generate.Output, id string) *generate.Object {
	t.Helper()
	for _, o := range out.Objects {
		if o.String() == id {
			return o
		}
	}
	t.Fatalf("no %s; findings: %v", id, out.Findings)
	return nil
}

const (
	deployment = "Deployment/a/argo-rollouts"
	digest     = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	shopPin    = "{namespace: a, selector: {app.kubernetes.io/name: argo-rollouts, team: shop}}"
)

func TestWhichObjects(t *testing.T) {
	tests := map[string]struct {
		given
		want string
	}{
		"default": {given{}, "ServiceAccount ClusterRole ClusterRoleBinding Secret ConfigMap Deployment Service NetworkPolicy"},
		"namespace scope": {
			given{spec: "namespaceScoped: true, networkPolicy: {}"},
			"ServiceAccount Role RoleBinding Secret ConfigMap Deployment Service NetworkPolicy",
		},
		"every switch": {
			given{spec: "skipNotificationSecretDeployment: true, networkPolicy: {enabled: false}", settings: "serviceMonitor: true"},
			"ServiceAccount ClusterRole ClusterRoleBinding ConfigMap Deployment Service ServiceMonitor",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var kinds []string
			for _, o := range test.generate(t).Objects {
				kinds = append(kinds, o.Kind)
			}
			if got, want := strings.Join(kinds, " "), test.want+" ClusterRole ClusterRole ClusterRole"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestFields(t *testing.T) {
	const pod, container = "spec.template.spec.", "spec.template.spec.containers.0."
	const mirror = "image: 'mirror.example:5000/ro:v1@" + digest + "'"
	tests := map[string]struct {
		given
		object, path, want string
	}{
		"version": {given{spec: "version: v2"}, deployment, container + "image", "quay.io/argoproj/argo-rollouts:v2"},
		"digest": {
			given{spec: "image: 'r.example:80/ro', version: '" + digest + "'"},
			deployment, container + "image",
			"r.example:80/ro@" + digest,
		},
		"image setting":            {given{settings: mirror}, deployment, container + "image", "mirror.example:5000/ro:v1@" + digest},
		"image setting, version":   {given{settings: mirror, spec: "version: v2"}, deployment, container + "image", "mirror.example:5000/ro:v2"},
		"image hides the setting":  {given{settings: mirror, spec: "image: ro"}, deployment, container + "image", "ro:v1.9.1"},
		"pull policy setting":      {given{settings: "imagePullPolicy: Never"}, deployment, container + "imagePullPolicy", "Never"},
		"pull policy of a manager": {given{settings: "imagePullPolicy: Never", spec: "imagePullPolicy: Always"}, deployment, container + "imagePullPolicy", "Always"},
		"argument order": {
			given{spec: "extraCommandArgs: [--qps=9], ha: {enabled: true}, namespaceScoped: true"},
			deployment, container + "args", "[--namespaced, --leader-elect, 'true', --qps=9]",
		},
		"HA frees a node first": {given{spec: "ha: {enabled: true}"}, deployment, "spec.strategy.rollingUpdate", "{maxUnavailable: 1, maxSurge: 0}"},
		"empty resources":       {given{spec: "controllerResources: {}"}, deployment, container + "resources", "{}"},
		"canonical resources": {
			given{spec: "controllerResources: {limits: {cpu: 0.5, memory: 1024Mi}}"},
			deployment, container + "resources",
			"{limits: {cpu: 500m, memory: 1Gi}}",
		},
		"node selector": {given{spec: "nodePlacement: {nodeSelector: {pool: x}}"}, deployment, pod + "nodeSelector", "{kubernetes.io/os: linux, pool: x}"},
		"the manager's env wins": {
			given{settings: "env: [{name: B, value: s}, {name: b, value: s}]", spec: "env: [{name: B, value: m1}, {name: B, value: m2}]"},
			deployment, container + "env", "[{name: B, value: m2}, {name: b, value: s}]",
		},
		"labels stay out of the selector": {
			given{spec: "additionalMetadata: {labels: {team: shop}}"}, deployment, "spec.selector.matchLabels", "{app.kubernetes.io/name: argo-rollouts}",
		},
		"pinned selector":   {given{pins: shopPin}, deployment, "spec.selector.matchLabels.team", "shop"},
		"pinned pod labels": {given{pins: shopPin}, deployment, "spec.template.metadata", "{labels: {app.kubernetes.io/name: argo-rollouts, team: shop}}"},
		"pinned anti-affinity": {
			given{pins: shopPin, spec: "ha: {enabled: true}"},
			deployment, pod + "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0.labelSelector.matchLabels.team", "shop",
		},
		"the Service keeps its component": {
			given{spec: "additionalMetadata: {labels: {app.kubernetes.io/component: x, app.kubernetes.io/part-of: x}}"},
			"Service/a/argo-rollouts-metrics", "metadata.labels",
			"{app.kubernetes.io/name: argo-rollouts-metrics, app.kubernetes.io/component: server, app.kubernetes.io/part-of: x}",
		},
		"aggregate roles get what all agree on": {
			given{
				spec:   "namespaceScoped: true, additionalMetadata: {annotations: {same: x, differs: a, alone: ''}}",
				second: "namespaceScoped: true, additionalMetadata: {annotations: {same: x, differs: b}}",
			},
			"ClusterRole/argo-rollouts-aggregate-to-view", "metadata.annotations", "{same: x}",
		},
		"no plugins": {given{}, "ConfigMap/a/argo-rollouts-config", "data", `{trafficRouterPlugins: "[]\n", metricProviderPlugins: "[]\n"}`},
		"plugins are sorted, and the first of a name wins": {
			given{
				spec:     "plugins: {trafficManagement: [{name: z/z, location: 'file:///1'}, {name: z/z, location: 'file:///2'}]}",
				settings: "openShiftPlugin: {enabled: true, location: 'file:///0'}",
			},
			"ConfigMap/a/argo-rollouts-config", "data.trafficRouterPlugins",
			`"- name: argoproj-labs/openshift\n  location: file:///0\n  sha256: \"\"\n- name: z/z\n  location: file:///1\n  sha256: \"\"\n"`,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := node.Get(find(t, test.generate(t), test.object).Build(), strings.Split(test.path, ".")...)
			if !node.Equal(got, parse(t, "%s", test.want)) {
				t.Errorf("got %s, want %s", node.JSON(got), test.want)
			}
		})
	}
}

func TestConfigHashFollowsThePluginLists(t *testing.T) {
	hash := func(plugins string) string {
		built := find(t, given{spec: "plugins: {" + plugins + "}"}.generate(t), deployment).Build()
		return node.Text(built, "spec", "template", "metadata", "annotations", configHashAnnotation)
	}
	const a, b = "{name: x/a, location: 'file:///a'}", "{name: x/b, location: 'file:///b'}"
	if got := hash(""); got != "" {
		t.Errorf("without plugins got %s, want none", got)
	}
	if hash("metric: ["+a+","+b+"]") != hash("metric: ["+b+","+a+"]") {
		t.Error("the order of a list changes the hash")
	}
	hashes := []string{"", hash("metric: [" + a + "]"), hash("metric: [" + b + "]"), hash("trafficManagement: [" + a + "]")}
	if slices.Sort(hashes); len(slices.Compact(hashes)) != 4 {
		t.Errorf("different lists share a hash: %q", hashes)
	}
}

func TestHistory(t *testing.T) {
	out := given{
		settings: "imagePullPolicy: Never, serviceMonitor: true, env: [{name: A, value: s}]",
		spec: "namespaceScoped: true, env: [{name: A, value: m}, {name: B}], controllerResources: {limits: {cpu: 1}}, " +
			"additionalMetadata: {labels: {'0': x, tier: x}}",
		pins: shopPin,
	}.generate(t)
	var causes []string
	for _, step := range find(t, out, deployment).History() {
		causes = append(causes, step.Cause.String())
	}
	want := []string{
		"default Argo Rollouts install",
		"setting spec.rollouts.imagePullPolicy",
		"setting spec.rollouts.env[0]",
		"input RolloutManager/a/m spec.namespaceScoped",
		"input RolloutManager/a/m spec.env[0]",
		"input RolloutManager/a/m spec.env[1]",
		"input RolloutManager/a/m spec.controllerResources",
		"input RolloutManager/a/m spec.controllerResources.limits.cpu",
		"input RolloutManager/a/m spec.additionalMetadata.labels[0]",
		"input RolloutManager/a/m spec.additionalMetadata.labels.tier",
		"input Adoption/own spec.rollouts[0].selector",
	}
	if !slices.Equal(causes, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(causes, "\n"), strings.Join(want, "\n"))
	}
	for _, o := range out.Objects {
		if steps := o.History(); !node.Equal(steps[len(steps)-1].Node, o.Build()) {
			t.Errorf("the history of %s does not end in the object", o)
		}
	}
}
