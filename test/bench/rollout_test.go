package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"precast.dev/precast/internal/testenv"
)

// BenchmarkRollout restarts every agent in batches. The cost for each agent must not grow with the fleet.
func BenchmarkRollout(b *testing.B) {
	for _, size := range []int{100, 500} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			if b.N > 1 {
				b.Skip("run with -benchtime 1x, and repeat with -count")
			}
			s := newServer(b)
			s.makeAgentsReady(b)
			s.applyImage(b, size, "old", "--wait")
			rollout := s.applyImage(b, size, "new")
			b.ReportMetric(1000*(rollout.ProcessState.UserTime()+rollout.ProcessState.SystemTime()).Seconds()/float64(size), "client-cpu-ms/agent")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (s server) applyImage(b *testing.B, size int, tag string, flags ...string) *exec.Cmd {
	b.Helper()
	input := fmt.Appendf(nil, `apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: bench}
spec: {sveltos: {version: v1.12.0, agent: {image: "example.com/agent:%s"}}}
`, tag)
	for i := range size {
		input = fmt.Appendf(input, "---\napiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata: {name: c%d, namespace: %s}\n", i, tenant(0))
	}
	render := exec.Command(testenv.Binary(b, "precast"), "render", "-")
	render.Stdin = strings.NewReader(string(input))
	apply := exec.Command(testenv.Binary(b, "precast-shim"), append([]string{"apply", "--kubeconfig", s.kubeconfig, "-f", "-", "--timeout=1m"}, flags...)...)
	apply.Stdin = strings.NewReader(string(must(render.Output())(b)))
	if out, err := apply.CombinedOutput(); err != nil || tag == "new" && !strings.Contains(string(out), fmt.Sprint(size, " restarted")) {
		b.Fatalf("apply: %v\n%s", err, out[max(0, len(out)-2000):])
	}
	return apply
}

// makeAgentsReady stands in for the kubelet, until the benchmark ends.
func (s server) makeAgentsReady(b *testing.B) {
	b.Helper()
	config := must(clientcmd.BuildConfigFromFlags("", s.kubeconfig))(b)
	config.QPS = -1
	agents := must(kubernetes.NewForConfig(config))(b).AppsV1().Deployments("projectsveltos")
	ctx := b.Context()
	markReady := func(d *appsv1.Deployment) {
		status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
			"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`, d.Generation)
		_, _ = agents.Patch(ctx, d.Name, types.MergePatchType, status, metav1.PatchOptions{}, "status") // Without it, the apply fails.
	}
	go func() {
		for { // The server ends a watch that falls behind.
			events, err := agents.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
			if err != nil {
				return
			}
			for event := range events.ResultChan() {
				if d, ok := event.Object.(*appsv1.Deployment); ok && d.Status.ObservedGeneration != d.Generation {
					go markReady(d)
				}
			}
		}
	}()
}
