package importer

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/testenv"
)

const (
	clusters = `
---
{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: a, namespace: fleet, labels: {env: prod}}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, namespace: fleet}}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: "123", namespace: fleet}
spec: {workloadIdentity: {provider: AWS, endpoint: e, aws: {clusterName: c}}}
`
	agentPins = `agents: [
  {cluster: Cluster/fleet/a, feature: sveltos-agent, name: sveltos-agent-r1},
  {cluster: SveltosCluster/fleet/123, feature: sveltos-agent, name: sveltos-agent-r2},
  {cluster: SveltosCluster/fleet/a, feature: sveltos-agent, name: sveltos-agent-r3}]`
	patches = `
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sveltos-agent-config, namespace: projectsveltos}
data:
  image: |
    target: {labelSelector: cluster-type=capi}
    patch: '- {op: replace, path: /spec/template/spec/containers/0/image, value: "example.com/canary"}'
  volumes: |
    - op: add
      path: /spec/template/spec/volumes
      value: [{name: s, secret: {secretName: s}}, {name: p, projected: {sources: [{serviceAccountToken: {path: t}}]}}]
    - {op: add, path: /spec/template/spec/containers/0/startupProbe, value: {httpGet: {port: 1}}}
`
	manager = `
---
apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata: {name: m, namespace: shop}
spec:
  namespaceScoped: true
  ha: {enabled: true}
  extraCommandArgs: [--loglevel, debug]
  env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
  controllerResources: {limits: {cpu: 0.5}}
  additionalMetadata: {labels: {team: shop}, annotations: {owner: shop}}
  plugins: {metric: [{name: a/b, location: "file:///b"}]}
`
)

// A fleet runs what its pins and settings render, so an import of it must lead back to them.
var fleets = []struct{ name, pins, settings, inputs string }{
	{"random names", agentPins, "sveltos: {version: v1.12.0}", clusters},
	{"own names need no pins", "", "sveltos: {version: v1.12.0, driftDetection: {enabled: true}}", clusters},
	{"mirror, namespace and NATS", agentPins, "sveltos: {version: v1.12.0, namespace: sv, registry: 'r.example.com:5000/m', agent: {nats: true}}", clusters},
	{
		"image beside an image patch", agentPins, "sveltos: {version: v1.12.0, agent: {image: 'example.com/agent:1', patchConfigMap: sveltos-agent-config}}",
		clusters + patches,
	},
	{"drift on some", "", "sveltos: {version: v1.13.0, driftDetection: {enabled: true, clusterSelector: env=prod}}", clusters},
	{"plain install", "", "", manager},
	{
		"operator's install", "rollouts: [{namespace: shop, selector: {app.kubernetes.io/name: argo-rollouts, team: shop}}]",
		"rollouts: {image: 'example.com/r:2', imagePullPolicy: Always, env: [{name: no_proxy, value: x}], " +
			"openShiftPlugin: {enabled: true, location: 'file:///o'}}", manager,
	},
	{"version alone", "", "", manager + "  version: v1.8.3\n"},
	{"version from a mirror", "", "rollouts: {image: 'example.com/r:v1.9.1'}", manager + "  version: v1.8.3\n"},
	{"default plugin location", "", "rollouts: {openShiftPlugin: {enabled: true}}", manager},
}

func parse(tb testing.TB, text string) []*object.Object {
	tb.Helper()
	objects, findings := input.Stream("test.yaml", strings.NewReader(text), input.Options{})
	if findings.Failed() {
		tb.Fatal(findings)
	}
	return objects
}

func ownInputs(pins, settings string) string {
	const kind = "{apiVersion: precast.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}\n"
	return fmt.Sprintf(kind+"---\n"+kind, "Adoption", "live", pins, "RenderConfig", "fleet", settings)
}

func running(tb testing.TB, inputs string) (live []*object.Object) {
	tb.Helper()
	result := render.Run(parse(tb, inputs), render.Options{})
	if result.Findings.Failed() {
		tb.Fatal(result.Findings)
	}
	filter := NewFilter()
	for _, m := range result.Generation() {
		if o := filter(object.New(m.Build())); o != nil {
			live = append(live, o)
		}
	}
	return live
}

func wantNoChange(t *testing.T, findings finding.List) {
	t.Helper()
	for _, f := range findings {
		if !f.Is(finding.StandInsUsed) && !f.Is(sveltos.PartialDriftDetection) {
			t.Errorf("unexpected finding: %s", f)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	for _, fleet := range fleets {
		t.Run(fleet.name, func(t *testing.T) {
			own := ownInputs(fleet.pins, fleet.settings)
			live := running(t, own+fleet.inputs)
			exported := slices.Concat(live, parse(t, fleet.inputs))
			result := Import(exported)
			wantNoChange(t, result.Findings)
			imported := string(result.YAML())

			for i, got := range parse(t, imported) {
				if want := node.Get(parse(t, own)[i].Node, "spec"); !node.Equal(node.Get(got.Node, "spec"), want) && len(want.Content)+len(contentOf(got)) > 0 {
					t.Errorf("imported %s, want the spec %s", node.JSON(got.Node), node.JSON(want))
				}
			}
			if !slices.EqualFunc(running(t, imported+fleet.inputs), live, func(a, b *object.Object) bool { return node.Equal(a.Node, b.Node) }) {
				t.Errorf("the import renders other objects than the live ones:\n%s", imported)
			}
			if findings, compared := Check(exported, parse(t, imported)); !compared || len(findings) > 0 {
				t.Errorf("Check = %v, %v; want no findings", findings, compared)
			}
			slices.Reverse(exported)
			if again := Import(exported); !reflect.DeepEqual(again, result) {
				t.Errorf("the order of the export matters:\n%s", again.YAML())
			}
		})
	}
}

func contentOf(o *object.Object) []*node.Node {
	if spec := node.Get(o.Node, "spec"); spec != nil {
		return spec.Content
	}
	return nil
}

func TestStandInsRenderWhatRuns(t *testing.T) {
	for _, fleet := range fleets {
		if strings.Contains(fleet.settings, "clusterSelector") {
			continue // A stand-in has no labels to select.
		}
		t.Run(fleet.name, func(t *testing.T) {
			configMaps := slices.DeleteFunc(parse(t, fleet.inputs), func(o *object.Object) bool { return o.Kind != "ConfigMap" })
			findings := Import(append(running(t, ownInputs(fleet.pins, fleet.settings)+fleet.inputs), configMaps...)).Findings
			if len(findings) != 1 || !findings[0].Is(finding.StandInsUsed) {
				t.Errorf("findings = %v, want only StandInsUsed", findings)
			}
		})
	}
}

func TestServerDefaultsAreNoChange(t *testing.T) {
	client := kubernetes.NewForConfigOrDie(testenv.APIServer(t)).CoreV1().RESTClient()
	post := func(t *testing.T, path, dryRun string, body []byte) string {
		t.Helper()
		request := client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(body)
		if dryRun != "" {
			request = request.Param("dryRun", dryRun)
		}
		stored, err := request.DoRaw(t.Context())
		if err != nil {
			t.Fatalf("%v: %s", err, stored)
		}
		return string(stored)
	}
	for _, namespace := range []string{"projectsveltos", "sv", "shop"} {
		post(t, "/api/v1/namespaces", "", fmt.Appendf(nil, `{"metadata":{"name":%q}}`, namespace))
	}
	for _, fleet := range fleets {
		t.Run(fleet.name, func(t *testing.T) {
			live := running(t, ownInputs(fleet.pins, fleet.settings)+fleet.inputs)
			for i, o := range live {
				if adopt.IsDeployment(o) {
					live[i] = NewFilter()(parse(t, post(t, "/apis/apps/v1/namespaces/"+o.Namespace+"/deployments", "All", node.JSON(o.Node)))[0])
				}
			}
			wantNoChange(t, Import(slices.Concat(live, parse(t, fleet.inputs))).Findings)
		})
	}
}

func TestChangesFoldAndSayWhetherTheyRestart(t *testing.T) {
	container := node.Path{"spec", "template", "spec", "containers", "0"}
	with := func(value *node.Node, path ...string) func(*node.Node) *node.Node {
		return func(n *node.Node) *node.Node { return node.With(n, value, path...) }
	}
	for name, c := range map[string]struct {
		edit func(*node.Node) *node.Node
		want []string
	}{
		"a value":          {with(node.String("1Gi"), container.Child("resources", "limits", "memory")...), []string{"would restart (", `"1Gi" -> "512Mi"`}},
		"an addition":      {with(node.String("high"), "spec", "template", "spec", "priorityClassName"), []string{"would restart if", "- priorityClassName"}},
		"replicas":         {with(node.Int(0), "spec", "replicas"), []string{"without a restart", "0 -> 1"}},
		"cluster's flags":  {with(node.List(node.String("--version=v1.12.0")), container.Child("args")...), []string{"--cluster-name=<cluster>"}},
		"a password":       {with(node.String("http://u:secret@proxy"), "spec", "template", "metadata", "annotations", "p"), []string{"http://***@proxy"}},
		"a manual restart": {with(node.String("now"), "spec", "template", "metadata", "annotations", adopt.RestartedAt), nil},
		"another's label":  {with(node.String("x"), "metadata", "labels", "team"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			inputs := strings.Replace(clusters, "cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a",
				"lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: b", 1)
			live := running(t, ownInputs("", "sveltos: {version: v1.12.0}")+inputs)
			for i, o := range live {
				live[i] = o.WithNode(c.edit(o.Node))
			}
			findings := Import(slices.Concat(live, parse(t, inputs))).Findings
			if len(findings) != min(1, len(c.want)) {
				t.Fatalf("findings = %v", findings)
			}
			for _, want := range c.want {
				if message := findings[0].Message; !strings.HasPrefix(message, "3 agents") || !strings.Contains(message, want) {
					t.Errorf("message = %s, want 3 agents and %s", message, want)
				}
			}
		})
	}
}
