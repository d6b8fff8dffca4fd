package apply

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/shim/kube"
)

func parseYAML(t *testing.T, text string) map[string]any {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return kube.ParseBody(converted)
}

func TestReadiness(t *testing.T) {
	const job, rollout = "apiVersion: batch/v1, kind: Job, ", "apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {generation: 2}, "
	for fields, want := range map[string]string{
		job + "status: {startTime: '2026-01-01T00:00:00Z', active: 1}":                           "InProgress: the Job has not completed",
		job + "spec: {suspend: true}":                                                            "InProgress: the Job is suspended",
		job + "status: {conditions: [{type: Complete, status: 'True'}]}":                         "Current",
		job + "status: {conditions: [{type: Failed, status: 'False'}]}":                          "InProgress",
		job + "status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}": "Failed: the Job has failed: DeadlineExceeded",
		rollout: "InProgress: its controller has not seen",
		rollout + "status: {observedGeneration: '1', phase: Healthy}":                           "InProgress: its controller has not seen",
		rollout + "status: {observedGeneration: '1', phase: Degraded}":                          "InProgress",
		rollout + "status: {observedGeneration: '2', phase: Healthy}":                           "Current",
		rollout + "status: {observedGeneration: 2, phase: Healthy}":                             "Current",
		rollout + "status: {observedGeneration: '2', phase: Paused, message: CanaryPauseStep}":  "InProgress: the Rollout is Paused: CanaryPauseStep",
		rollout + "status: {observedGeneration: '2', phase: Degraded, message: RolloutAborted}": "Failed: the Rollout is Degraded: RolloutAborted",
	} {
		verdict, reason := readiness(&unstructured.Unstructured{Object: parseYAML(t, "{"+fields+"}")})
		if got := string(verdict) + ": " + reason; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestPodProblem(t *testing.T) {
	for text, want := range map[string]string{
		"containerStatuses: [{name: c, ready: true, state: {running: {}}}]":                            "",
		"containerStatuses: [{name: c, state: {running: {}}}]":                                         "container c runs, but has not passed its probes",
		"containerStatuses: [{name: c, state: {waiting: {reason: ErrImagePull, message: not found}}}]": "container c: ErrImagePull: not found",
		"initContainerStatuses: [{name: i, state: {terminated: {exitCode: 2, reason: Error}}}]":        "container i: exit code 2: Error",
		"conditions: [{type: PodScheduled, status: 'False', message: no nodes}]":                       "its pod is not scheduled: no nodes",
		"containerStatuses: [{name: c, state: {waiting: {reason: CrashLoopBackOff, message: pod=x}}, " +
			"lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]": "container c: CrashLoopBackOff: exit code 137: OOMKilled",
	} {
		var status corev1.PodStatus
		if err := yaml.UnmarshalStrict([]byte(text), &status); err != nil {
			t.Fatal(err)
		}
		if got := podProblem(&status); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestFieldsToLeaveHaveSeveralSpellings(t *testing.T) {
	b := parseYAML(t, "{metadata: {labels: {a.b/c: x}}, spec: {replicas: 1, ports: [{port: 80, name: web}]}}")
	for field, want := range map[string]bool{
		".spec.replicas": true, "spec.replicas": true, ".metadata.labels.a.b/c": true, `metadata.labels["a.b/c"]`: true,
		`.spec.ports[port=80,protocol="TCP"].name`: true, ".spec.replica": false, "/spec/replicas": false, ".spec.ports[port=80].nam": false,
	} {
		if listed := listedField.FindAllString(field+", other\n", -1); len(listed) != 2 || hasField(b, plainField(listed[0])) != want {
			t.Errorf("%s is read as %q, and whether it is found should be %t", field, listed, want)
		}
	}
}

func TestUndeclaredField(t *testing.T) {
	schema := parseYAML(t, "properties: {list: {items: {properties: {a: {}}}}, map: {additionalProperties: {}}, "+
		"any: {x-kubernetes-preserve-unknown-fields: true}}")
	for text, want := range map[string]string{
		"{list: [{a: 1}], map: {k: v}, any: {x: {z: 1}}}": "", "{lost: 1}": ".lost", "{list: [{b: 1}]}": ".list[].b", "{map: {k: {x: 1}}}": ".map.k.x",
	} {
		if got := undeclaredField(schema, parseYAML(t, text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
