package rollouts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
)

func manager(namespace, spec string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: m, namespace: %q}, spec: {%s}}", namespace, spec)
}

func router(name string) string {
	return "plugins: {trafficManagement: [{name: " + name + ", location: 'file:///p'}]}"
}

func rendered(g *WithT, inputs ...string) generate.Output {
	documents, err := node.ParseYAML([]byte(strings.Join(inputs, "\n---\n")))
	g.Expect(err).NotTo(HaveOccurred())
	var objects []*object.Object
	for _, n := range documents {
		objects = append(objects, object.New(n.Content[0]))
	}
	return render.ForHook(objects)
}

func jsonOf(out generate.Output, id string) string {
	for _, o := range out.Objects {
		if o.String() == id {
			return string(node.JSON(o.Build()))
		}
	}
	return ""
}

// Each finding's Patch is added to the inputs as it stands, and must then have the effect and leave no finding.
func TestPatchesInFixesWork(t *testing.T) {
	const deployment, config, role = "Deployment/a/argo-rollouts", "ConfigMap/a/argo-rollouts-config", "ClusterRole/argo-rollouts"
	const namespaced, gateway = "namespaceScoped: true, ", "argoproj-labs/gatewayAPI"
	const openShift = "{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: c}, spec: {rollouts: {openShiftPlugin: {enabled: true}}}}"
	const confining = `{apiVersion: precast.dev/v1alpha1, kind: ControllerScope, metadata: {name: s, namespace: a},
		spec: {deployment: argo-rollouts, namespaces: [b]}}`
	const shimImage = "{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: c}, spec: {ignore: [ShimImageDefaulted]}}"
	const patchedIn = `{apiVersion: precast.dev/v1alpha1, kind: Patch, metadata: {name: p}, spec: {target: {kind: ConfigMap},
		patch: '- {op: add, path: /data/trafficRouterPlugins, value: "[{name: hashicorp/consul}]"}'}}`
	tests := map[string]struct {
		// kept stays in the manager's spec, and dropped is removed as the fix says.
		kept, dropped string
		others        []string
		object, want  string
	}{
		"priority class":   {dropped: "priorityClassName: high", object: deployment, want: `"priorityClassName":"high"`},
		"pull secret":      {dropped: "imagePullSecrets: [{name: pull}], hostPID: true", object: deployment, want: `"imagePullSecrets":[{"name":"pull"}]`},
		"below placement":  {dropped: "nodePlacement: {schedulerName: own}", object: deployment, want: `"schedulerName":"own"`},
		"of the container": {dropped: "envFrom: [{secretRef: {name: s}}]", object: deployment, want: `"envFrom":[{"secretRef":{"name":"s"}}]`},
		"of the workload":  {dropped: "replicas: 3", object: deployment, want: `"replicas":3`},
		"another strategy": {kept: "ha: {enabled: true}, ", dropped: "strategy: {type: Recreate}", object: deployment, want: `"strategy":{"type":"Recreate"}`},
		"text stays text":  {dropped: `command: ["it's {{ .x }}: #\n"]`, object: deployment, want: `"command":["it's {{ .x }}: #\n"]`},
		"step plugin":      {dropped: "plugins: {step: [{name: a/b, location: 'file:///b'}]}", object: config, want: `"stepPlugins":"[{\"name\":\"a/b\"`},
		"plugin arguments": {
			dropped: "plugins: {trafficManagement: [{name: a/b, location: 'file:///b', args: [-v]}]}", others: []string{openShift},
			object: config, want: `\"args\":[\"-v\"]},{\"name\":\"argoproj-labs/openshift\"`,
		},
		"no password": {dropped: "plugins: {step: [{name: a/b, location: 'https://u:sesame@h/b'}]}", object: config, want: "https://USER:PASSWORD@h/b"},
		"gateway":     {kept: router(gateway), object: role, want: "httproutes"},
		"gateway, namespace scope": {
			kept: namespaced + router(gateway), others: []string{manager("1", namespaced+router(gateway))}, object: "Role/1/argo-rollouts", want: "httproutes",
		},
		"gateway, confined":  {kept: router(gateway), others: []string{confining, shimImage}, object: "Role/b/precast:a:argo-rollouts", want: "httproutes"},
		"contour":            {kept: router("argoproj-labs/contour"), object: role, want: "httpproxies"},
		"gloo edge":          {kept: router("solo-io/glooedge"), object: role, want: "gateway.solo.io"},
		"gloo platform":      {kept: router("solo-io/glooplatform"), object: role, want: "networking.gloo.solo.io"},
		"consul, by a Patch": {others: []string{patchedIn}, object: role, want: "servicesplitters"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			before := rendered(g, append(slices.Clone(test.others), manager("a", test.kept+test.dropped))...)
			inputs := append(slices.Clone(test.others), manager("a", test.kept))
			g.Expect(jsonOf(before, test.object)).To(And(Not(BeEmpty()), Not(ContainSubstring(test.want))))
			for _, f := range before.Findings {
				g.Expect(f.Fix).To(ContainSubstring(": {apiVersion"), f.String())
				_, patch, _ := strings.Cut(f.Fix, ": {apiVersion")
				inputs = append(inputs, "{apiVersion"+patch)
			}
			after := rendered(g, inputs...)
			g.Expect(after.Findings).To(BeEmpty())
			g.Expect(jsonOf(after, test.object)).To(ContainSubstring(test.want))
		})
	}
}

func TestFixesWithoutAPatch(t *testing.T) {
	g := NewWithT(t)
	for spec, want := range map[string]string{"resources: {}": "spec.controllerResources", "vrsion: v2": "version"} {
		g.Expect(rendered(g, manager("a", spec)).Findings).To(ConsistOf(HaveField("Fix", And(ContainSubstring(want), Not(ContainSubstring("Patch"))))))
	}
}

func TestOwnRolesGiveAPluginItsRights(t *testing.T) {
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: routes},
		rules: [{apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [%s]}]}`
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: routes, namespace: shop},
		roleRef: {kind: ClusterRole, name: routes}, subjects: [{kind: ServiceAccount, name: argo-rollouts, namespace: %s}]}`
	g := NewWithT(t)
	for _, test := range []struct {
		verbs, account string
		findings       int
	}{{"get, update", "a", 0}, {"'*'", "a", 0}, {"get, patch", "a", 1}, {"get, update", "b", 1}} {
		out := rendered(g, manager("a", router("argoproj-labs/gatewayAPI")), fmt.Sprintf(role, test.verbs), fmt.Sprintf(binding, test.account))
		g.Expect(out.Findings).To(HaveLen(test.findings), "%+v", test)
	}
}
