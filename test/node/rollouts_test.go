//go:build node

package node

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The scheduler and the Deployment controller are real. The two nodes are only objects, so the test plays their kubelets.
func TestHighlyAvailableRolloutsRollsOnTwoNodes(t *testing.T) {
	const namespace = "two-nodes"
	r := newRig(t, namespace)
	for _, name := range []string{"left", "right"} {
		r.kubectl(fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: %[1]s, labels: {pool: pair, kubernetes.io/os: linux, kubernetes.io/hostname: %[1]s}},
  spec: {taints: [{key: pair, effect: NoSchedule}]}, status: {capacity: {pods: "10", ephemeral-storage: 10Gi}}}`, name), "create", "-f", "-")
		t.Cleanup(func() { r.kubectl("", "delete", "node", name) })
	}

	var stream string
	for _, version := range []string{"v1.9.0", "v1.9.1"} {
		stream = r.render(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata: {name: rollouts, namespace: %s, annotations: {config.kubernetes.io/local-config: "true"}}
spec:
  version: %s
  namespaceScoped: true
  ha: {enabled: true}
  nodePlacement: {nodeSelector: {pool: pair}, tolerations: [{operator: Exists}]}
`, namespace, version))
		r.Expect(r.shim(stream, "apply")).To(HaveField("ExitCode", 0))
		onNode := func(name string) OmegaMatcher {
			return And(HaveField("Spec.NodeName", name), HaveField("Spec.Containers", ConsistOf(HaveField("Image", HaveSuffix(version)))))
		}
		r.Eventually(func() []corev1.Pod { return r.playKubelets(namespace) }).Should(ConsistOf(onNode("left"), onNode("right")))
	}
	r.Expect(r.shim(stream, "delete")).To(HaveField("ExitCode", 0))
}

// playKubelets starts the pods that have a node and ends those that are being deleted. It returns the ready ones.
func (r *rig) playKubelets(namespace string) (ready []corev1.Pod) {
	ctx, pods := r.t.Context(), r.client.CoreV1().Pods(namespace)
	list, err := pods.List(ctx, metav1.ListOptions{})
	r.check(err)
	for _, pod := range list.Items {
		switch { // What fails is tried again at the next poll.
		case pod.DeletionTimestamp != nil:
			_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
		case !readySince(pod).IsZero():
			ready = append(ready, pod)
		case pod.Spec.NodeName != "":
			now, _ := metav1.Now().MarshalJSON()
			status := fmt.Appendf(nil, `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": %s}]}}`, now)
			_, _ = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, status, metav1.PatchOptions{}, "status")
		}
	}
	return ready
}
