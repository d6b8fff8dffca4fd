//go:build node

package node

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// missingImage would come from the node itself, where no registry listens.
const missingImage = "localhost/standin:missing"

// clustersByWave has one cluster for each of two waves, and one that follows them. The order is not that of their names.
var clustersByWave = []string{"staging", "prod", "other"}

const wavesSettings = `
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: fleet}
spec:
  set: {name: fleet, namespace: %[1]s}
  sveltos:
    mode: %[2]s
    version: v1.12.0
    namespace: %[1]s
    agent: {image: "%[3]s"}
    waves: [env=staging, env=prod]
---
apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: quick}
spec:
  target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/progressDeadlineSeconds, value: %[4]d}
    - {op: add, path: /spec/template/metadata/labels/revision, value: %[5]s}
    - {op: add, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 10m}
    - {op: add, path: /spec/template/spec/containers/0/readinessProbe/initialDelaySeconds, value: 2}
    - {op: add, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 1}
    - {op: add, path: /spec/template/spec/containers/0/readinessProbe/timeoutSeconds, value: 10}
`

// fleet is Sveltos' namespace, which also holds the clusters.
type fleet struct {
	*rig
	namespace, mode string
}

// agentSpec is what a change to the fleet varies.
type agentSpec struct {
	image, revision string
	deadlineSeconds int
}

func (f fleet) cluster(name string) string {
	return fmt.Sprintf("---\n{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: %s, namespace: %s, labels: {env: %[1]s}}}\n",
		name, f.namespace)
}

func (f fleet) stream(agent agentSpec) string {
	f.t.Helper()
	var inputs strings.Builder
	fmt.Fprintf(&inputs, wavesSettings, f.namespace, f.mode, agent.image, agent.deadlineSeconds, agent.revision)
	for _, name := range clustersByWave {
		inputs.WriteString(f.cluster(name))
	}
	return f.render(inputs.String())
}

func (f fleet) agent(cluster string) appsv1.Deployment {
	f.t.Helper()
	list, err := f.client.AppsV1().Deployments(f.namespace).List(f.t.Context(), metav1.ListOptions{LabelSelector: "cluster-name=" + cluster})
	f.check(err)
	f.Expect(list.Items).To(HaveLen(1), "agents of %s", cluster)
	return list.Items[0]
}

// laterWaves describes all that a change could touch beyond the first wave: the agents' specs, their pods, and the clusters' overrides.
func (f fleet) laterWaves() (state []string) {
	f.t.Helper()
	for _, name := range clustersByWave[1:] {
		state = append(state,
			fmt.Sprintf("%s: generation %d, pod %s", name, f.agent(name).Generation, f.readyPod(f.namespace, "cluster-name="+name).Name),
			f.override(f.namespace, name))
	}
	return state
}

// awaitPullFailure waits until the kubelet has given its reason for the first wave's new pod.
func (f fleet) awaitPullFailure() {
	f.t.Helper()
	waiting := HaveField("State.Waiting", And(Not(BeNil()), HaveField("Reason", MatchRegexp(pullFailure))))
	f.Eventually(func() []corev1.Pod { return f.pods(f.namespace, "cluster-name="+clustersByWave[0]) }).
		Should(ContainElement(HaveField("Status.ContainerStatuses", ContainElement(waiting))))
}

const pullFailure = "ErrImagePull|ImagePullBackOff"

// expectStop applies a bad change twice. How far the pod has come in the first run is a matter of timing, so only the second must give its reason.
func (f fleet) expectStop(bad string, meanwhile func()) {
	f.t.Helper()
	first := f.shim(bad, "apply", "--timeout=2s")
	f.Expect(first.ExitCode).To(Equal(1), first.output())
	f.awaitPullFailure()
	meanwhile()
	second := f.shim(bad, "apply", "--timeout=2s")
	f.Expect(second.ExitCode).To(Equal(1), second.output())
	f.Expect(second.output()).To(And(ContainSubstring(f.namespace+"/"+clustersByWave[0]), MatchRegexp(pullFailure)))
	status := f.shim(bad, "status")
	f.Expect(status.ExitCode).To(Equal(1), status.output())
}

// expectRunning checks, without waiting, that every agent has finished its rollout to a spec.
func (f fleet) expectRunning(spec agentSpec) {
	f.t.Helper()
	for _, name := range clustersByWave {
		agent := f.agent(name)
		f.Expect(agent.Spec.Template.Spec.Containers[0].Image).To(Equal(spec.image), name)
		f.Expect(agent.Spec.Template.Labels).To(HaveKeyWithValue("revision", spec.revision), name)
		f.Expect(agent.Status).To(And(
			HaveField("ObservedGeneration", agent.Generation),
			HaveField("UpdatedReplicas", BeEquivalentTo(1)),
			HaveField("AvailableReplicas", BeNumerically(">=", 1))), name)
	}
}

func TestWavesStopABadImage(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"Deployments", "Overrides"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := fleet{namespace: "waves-" + strings.ToLower(mode), mode: mode}
			f.rig = newRig(t, f.namespace)
			f.kubectl("", "create", "serviceaccount", "sveltos-agent-manager", "--namespace", f.namespace)
			if mode == "Overrides" {
				f.startSveltos()
			}
			good := agentSpec{image: standInImage, revision: "first", deadlineSeconds: 600}
			f.deploy(f.stream(good))
			f.expectRunning(good)
			untouched := f.laterWaves()

			revert := func() {
				f.Expect(f.laterWaves()).To(Equal(untouched))
				f.deploy(f.stream(good))
				f.expectRunning(good)
				f.readyPod(f.namespace, "cluster-name="+clustersByWave[0])
				f.Expect(f.laterWaves()).To(Equal(untouched))
			}

			t.Log("a bad image stops at the first wave, and is reverted")
			f.expectStop(f.stream(agentSpec{image: missingImage, revision: "bad", deadlineSeconds: 600}), func() {})
			revert()

			t.Log("it is also reverted after the Deployment has missed its progress deadline")
			f.expectStop(f.stream(agentSpec{image: missingImage, revision: "late", deadlineSeconds: 1}), func() {
				f.Eventually(func() []appsv1.DeploymentCondition { return f.agent(clustersByWave[0]).Status.Conditions }).
					Should(ContainElement(HaveField("Reason", "ProgressDeadlineExceeded")))
			})
			revert()

			t.Log("a good change reaches each wave only once the one before is ready")
			good.revision = "second"
			f.deploy(f.stream(good))
			f.expectRunning(good)
			for i, name := range clustersByWave[1:] {
				earlier, later := f.readyPod(f.namespace, "cluster-name="+clustersByWave[i]), f.readyPod(f.namespace, "cluster-name="+name)
				f.Expect(later.CreationTimestamp.Time).To(BeTemporally(">=", readySince(earlier)), name)
			}
		})
	}
}
