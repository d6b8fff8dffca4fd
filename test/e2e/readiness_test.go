package e2e

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

// standInForKubelet makes the Deployments of the namespaces ready until the spec ends.
func standInForKubelet(namespaces ...string) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(stopped)
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-tick:
				for _, namespace := range namespaces {
					markAllReady(namespace)
				}
			}
		}
	}()
	DeferCleanup(func() {
		close(stop)
		<-stopped
	})
}

var _ = Describe("readiness", func() {
	var ns string
	BeforeEach(func() { ns = newNamespace() })

	It("of a Job comes when it is complete", func() {
		job := fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: %s},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "c:1"}]}}}}`, ns)
		setStatus := func(fields string) {
			patch := `{"status": {"startTime": "2026-01-01T00:00:00Z", ` + fields + `}}`
			must(typed.BatchV1().Jobs(ns).Patch(ctx, "j", types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"))
		}
		applied(job)
		setStatus(`"active": 1`)
		shim(job, "apply", "--wait", "--timeout=1ms").exits(1).says("has not completed")
		setStatus(`"active": 0, "succeeded": 1, "completionTime": "2026-01-01T00:01:00Z",
			"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]`)
		shim(job, "status").exits(0)
	})

	It("of a Rollout comes when its controller calls this version Healthy", func() {
		serveCRD(testenv.CRD(schemas.RolloutsGroup, "Rollout", "v1alpha1"))
		rollout := func(replicas int) string {
			return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: %s}, spec: {replicas: %d}}", ns, replicas)
		}
		setPhase := func(generation, phase string) {
			patch := fmt.Appendf(nil, `{"status": {"observedGeneration": %q, "phase": %q}}`, generation, phase)
			rollouts := untyped.Resource(schema.GroupVersionResource{Group: schemas.RolloutsGroup, Version: "v1alpha1", Resource: "rollouts"})
			must(rollouts.Namespace(ns).Patch(ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
		}
		shim(rollout(1), "apply", "--wait", "--timeout=1s").exits(1).says("has not seen this version")
		setPhase("1", "Healthy")
		shim(rollout(1), "apply", "--wait").exits(0)
		shim(rollout(2), "apply", "--wait", "--timeout=1s").exits(1).says("has not seen this version")
		setPhase("2", "Paused")
		shim(rollout(2), "status").exits(1).says("the Rollout is Paused")
		setPhase("2", "Degraded")
		shim(rollout(2), "apply", "--wait", "--timeout=1h").exits(1).says("the Rollout is Degraded")
	})

	It("of a Rollout with a workloadRef comes when its controller has seen that workload too", func() {
		serveCRD(testenv.CRD(schemas.RolloutsGroup, "Rollout", "v1alpha1"))
		stream := func(image string) string {
			return fmt.Sprintf(`{apiVersion: v1, kind: PodTemplate, metadata: {name: pods, namespace: %[1]s},
  template: {spec: {containers: [{name: web, image: %[2]q}]}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: %[1]s},
  spec: {workloadRef: {apiVersion: v1, kind: PodTemplate, name: pods}}}`, ns, image)
		}
		setHealthy := func(workloadGeneration string) {
			patch := fmt.Appendf(nil, `{"status": {"observedGeneration": "1", "workloadObservedGeneration": %q, "phase": "Healthy"}}`, workloadGeneration)
			rollouts := untyped.Resource(schema.GroupVersionResource{Group: schemas.RolloutsGroup, Version: "v1alpha1", Resource: "rollouts"})
			must(rollouts.Namespace(ns).Patch(ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
		}
		applied(stream("web:1"))
		setHealthy("1")
		shim(stream("web:1"), "status").exits(0)
		shim(stream("web:2"), "apply", "--wait", "--timeout=1s").exits(1).says("has not seen this version of PodTemplate pods")
		shim(stream("web:2"), "status").exits(1)
		setHealthy("2")
		shim(stream("web:2"), "apply", "--wait").exits(0)
	})

	It("of its server is not enough for a webhook configuration whose Service was rejected", func() {
		standInForKubelet(ns)
		service := coreInput("Service", ns, "web", "spec: {selector: {app: web}, ports: [{port: 70000}]}")
		shim(documents(webInput(ns, "", ""), service, hookInput(ns, "a")), "apply").exits(1).says("held back until Service/" + ns + "/web")
		Expect(exists(typed.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, ns, metav1.GetOptions{}))).To(BeFalse())
	})

	It("of its server holds a new webhook configuration back, with the pod's reason", func() {
		stream := documents(webInput(ns, "", ""), coreInput("Service", ns, "web", "spec: {selector: {app: web}, ports: [{port: 443}]}"), hookInput(ns, "a"))
		isWritten := func() bool {
			return exists(typed.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, ns, metav1.GetOptions{}))
		}
		applyAs("test", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: "+ns+"}}")
		pod := must(typed.CoreV1().Pods(ns).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "web-1", Labels: map[string]string{"app": "web"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
		}, metav1.CreateOptions{}))
		waiting := &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "web", State: corev1.ContainerState{Waiting: waiting}}}
		must(typed.CoreV1().Pods(ns).UpdateStatus(ctx, pod, metav1.UpdateOptions{}))

		for range 2 {
			shim(stream, "apply", "--timeout=1s").exits(1).says("held back until Deployment/"+ns+"/web is ready", "container web: ImagePullBackOff: no such image")
			Expect(isWritten()).To(BeFalse())
		}
		standInForKubelet(ns)
		applied(stream)
		Expect(isWritten()).To(BeTrue())
	})

	DescribeTable("of a confined controller ends its old rights", func(install func() string) {
		cleanUpRollouts()
		config, cart := settings{Namespace: ns, Set: "fleet"}, newNamespace()
		input := install()
		applied(config.render(input))
		markAllReady(ns)
		confined := config.render(input, controllerScope(ns, cart))
		for range 2 {
			shim(confined, "apply", "--timeout=1s").exits(1).says("old pod still needs these rights")
			secretsReach(ns, cart).Should(ConsistOf(wholeCluster, ns, cart))
		}
		markAllReady(ns)
		applied(confined)
		secretsReach(ns, cart).Should(ConsistOf(ns, cart))
	},
		Entry("that precast generated", func() string { return rolloutManager(ns, clusterScope) }),
		Entry("that are inputs", func() string {
			DeferCleanup(deleteAll, ownController(ns))
			return ownController(ns)
		}),
	)
})
