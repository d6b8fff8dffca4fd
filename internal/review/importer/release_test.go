package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/testenv"
)

// wantAgents imports an export, and checks that a cluster which it lacks gets the agents that Sveltos sent for it.
func wantAgents(t *testing.T, exported, newCluster, sent []*object.Object) {
	t.Helper()
	result := Import(exported)
	if result.Findings.Failed() {
		t.Fatal(result.Findings)
	}
	result.Pins.Agents = nil
	inputs := slices.Concat(parse(t, string(result.YAML())), newCluster, slices.DeleteFunc(slices.Clone(exported), adopt.IsDeployment))
	rendered := render.Run(inputs, render.Options{})
	if rendered.Findings.Failed() {
		t.Fatal(rendered.Findings)
	}
	built := map[string]*node.Node{}
	for _, o := range rendered.Generation() {
		built[o.Name] = o.Build()
	}
	for _, want := range sent {
		identity, _ := sveltos.IdentityOf(want.Label)
		got := built[identity.Name()]
		if got == nil {
			t.Fatalf("no %s was rendered", identity.Feature)
		}
		if !node.Equal(comparableSpec(got, identity.Name()), comparableSpec(want.Node, want.Name)) {
			t.Errorf("rendered %s\nSveltos sent %s", node.JSON(got), node.JSON(want.Node))
		}
	}
}

// comparableSpec leaves out the agent's name, and the values that mean the same as none.
func comparableSpec(deployment *node.Node, name string) *node.Node {
	spec := node.FromValidJSON([]byte(strings.ReplaceAll(string(node.JSON(node.Get(deployment, "spec"))), name, "NAME")))
	if strategy := node.Get(spec, "strategy"); strategy != nil && len(strategy.Content) == 0 {
		spec = node.Without(spec, "strategy")
	}
	return node.Rewrite(spec, func(ref *node.Node) *node.Node { return node.Without(ref, "apiVersion") },
		"template", "spec", "containers", node.Each, "env", node.Each, "valueFrom", "fieldRef")
}

func TestRecordedReleases(t *testing.T) {
	exports, _ := filepath.Glob("../../../../shared/reference/releases/*/export*.yaml") // The pattern is valid.
	if len(exports) == 0 {
		t.Skip("there are no recorded releases in ../shared beside the checkout")
	}
	for _, export := range exports {
		dir, variant := filepath.Dir(export), strings.TrimPrefix(filepath.Base(export), "export")
		t.Run(filepath.Base(dir)+variant, func(t *testing.T) {
			read := func(name string, keep func(*object.Object) *object.Object) []*object.Object {
				objects, findings := input.FS(os.DirFS(dir), name, input.Options{Keep: keep})
				if findings.Failed() || len(objects) == 0 {
					t.Fatalf("%s has %d objects: %v", name, len(objects), findings)
				}
				return objects
			}
			wantAgents(t, read("export"+variant, NewFilter()), read("new-cluster-input.yaml", nil), read("new-cluster-sent"+variant, nil))
		})
	}
}

const releasedDigest = "sha256:cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"

// sentAgent is what a release that precast does not know might send. podFields is YAML for further fields of the pod.
func sentAgent(cluster, clusterType, digest, podFields string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-r-%[1]s
  namespace: projectsveltos
  labels: &labels {control-plane: sveltos-agent-r-%[1]s, feature: sveltos-agent, cluster-name: %[1]s, cluster-namespace: edge, cluster-type: %[2]s}
spec:
  replicas: 1
  strategy: {}
  selector: {matchLabels: {control-plane: sveltos-agent-r-%[1]s}}
  template:
    metadata: {labels: *labels}
    spec:
      %[5]s
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
      - name: manager
        image: docker.io/projectsveltos/sveltos-agent@%[4]s
        args: [--cluster-namespace=edge, --cluster-name=%[1]s, --cluster-type=%[3]s, --watch-namespaces=, --version=v1.16.0, --qps=5]
        env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
        ports: [{containerPort: 8443, name: metrics}]
        resources: {limits: {memory: 1Gi}}
`, cluster, strings.ToLower(clusterType), clusterType, digest, podFields)
}

// Most of this fleet would mislead a plain vote: agents with a targeted patch, with a pinned image, and edited by hand.
func TestLearnsFromAMixedFleet(t *testing.T) {
	oldDigest := "sha256:" + strings.Repeat("0", 64)
	client := kubernetes.NewForConfigOrDie(testenv.APIServer(t)).CoreV1().RESTClient()
	if _, err := client.Post().Resource("namespaces").Body([]byte(`{"metadata":{"name":"projectsveltos"}}`)).DoRaw(t.Context()); err != nil {
		t.Fatal(err)
	}
	write := func(cluster string, patchType types.PatchType, manager, body string) *object.Object {
		t.Helper()
		stored, err := client.Patch(patchType).AbsPath("/apis/apps/v1/namespaces/projectsveltos/deployments/sveltos-agent-r-"+cluster).
			Param("fieldManager", manager).SetHeader("Accept", "application/json").Body([]byte(body)).DoRaw(t.Context())
		if err != nil {
			t.Fatalf("%v: %s", err, stored)
		}
		return NewFilter()(parse(t, string(stored))[0])
	}
	apply := func(cluster, clusterType, digest, podFields string) *object.Object {
		return write(cluster, types.ApplyPatchType, sveltos.FieldManager, sentAgent(cluster, clusterType, digest, podFields))
	}
	const cluster = "{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: %s, namespace: edge, annotations: {%s}}}"
	exported := parse(t, `
apiVersion: v1
kind: ConfigMap
metadata: {name: sveltos-agent-config, namespace: projectsveltos}
data:
  qps: "patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --qps=5}'"
  capi: "{target: {labelSelector: cluster-type=capi}, patch: '- {op: add, path: /spec/template/spec/priorityClassName, value: high}'}"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: old, namespace: edge}
data:
  image: |
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "docker.io/projectsveltos/sveltos-agent@`+oldDigest+`"}
`)
	apply("manager", "Sveltos", releasedDigest, "")
	exported = append(exported, write("manager", types.StrategicMergePatchType, "kubectl-rollout",
		`{"spec":{"template":{"metadata":{"annotations":{"`+adopt.RestartedAt+`":"now"}}}}}`))
	for i := range 2 {
		edited := fmt.Sprint("edited", i)
		apply(edited, "Sveltos", releasedDigest, "")
		exported = append(exported, apply(fmt.Sprint("capi", i), "Capi", releasedDigest, "priorityClassName: high"),
			write(edited, types.StrategicMergePatchType, "kubectl-set",
				`{"spec":{"replicas":0,"template":{"spec":{"containers":[{"name":"manager","resources":{"limits":{"memory":"2Gi"}}}]}}}}`))
	}
	for i := range 6 {
		pinned := fmt.Sprint("pinned", i)
		exported = append(exported, apply(pinned, "Sveltos", oldDigest, ""), parse(t, fmt.Sprintf(cluster, pinned, sveltos.AgentOverrideAnnotation+": old"))[0])
	}
	wantAgents(t, exported, parse(t, fmt.Sprintf(cluster, "new", "")), parse(t, sentAgent("new", "Sveltos", releasedDigest, "")))
}
