//go:build node

package node

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// shimSettings names the image for generated objects that run the shim.
const shimSettings = `
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: settings}
spec:
  shim: {image: "` + shimImage + `"}
---`

// The filters on namespaces keep the other tests' pods from this webhook.
const shopPolicy = `
apiVersion: precast.dev/v1alpha1
kind: AdmissionPolicy
metadata: {name: shop}
spec:
  webhook: {namespace: webhook, replicas: 1}
  plugins:
  - name: mirror
    builtin: registry_cache
    kinds: ^Pod$
    namespaces: ^shop$
    configuration: |
      replacements:
      - {find: '^localhost/upstream/(.*)$', replace: 'localhost/$1'}
  - name: no-latest
    builtin: forbid_tag
    kinds: ^Pod$
    namespaces: ^shop$
    configuration: 'tagToForbid: ":latest$"'
`

func TestWebhookAnswersBehindItsService(t *testing.T) {
	t.Parallel()
	r := newRig(t, "webhook", "shop")
	r.deploy(r.render(shimSettings + shopPolicy))
	create := func(image string, dryRun ...string) (*corev1.Pod, error) {
		return r.client.CoreV1().Pods("shop").Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "app", Labels: map[string]string{"app": "app"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
		}, metav1.CreateOptions{DryRun: dryRun})
	}
	const upstreamImage = "localhost/upstream/standin:node"

	// The API server takes up each configuration, and kube-proxy the Service's endpoint, a moment after the write.
	r.Eventually(func(g Gomega) {
		_, err := create("localhost/standin:latest", metav1.DryRunAll)
		g.Expect(err).To(MatchError(And(ContainSubstring("denied the request"), ContainSubstring("no-latest"))))
		pod, err := create(upstreamImage, metav1.DryRunAll)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pod.Spec.Containers[0].Image).To(Equal(standInImage))
	}).Should(Succeed())

	t.Log("a pod runs on the image that the webhook wrote, as the node lacks the one that it asked for")
	_, err := create(upstreamImage)
	r.check(err)
	r.Expect(r.readyPod("shop", "app=app").Spec.Containers[0].Image).To(Equal(standInImage))
}

func TestANewPolicyIsInForceOnceApplied(t *testing.T) {
	t.Parallel()
	const home = "rollover-webhook"
	r := newRig(t, home, "rollover")
	deploy := func(message string, replicas int) {
		r.deploy(r.render(shimSettings + fmt.Sprintf(`
apiVersion: precast.dev/v1alpha1
kind: AdmissionPolicy
metadata: {name: rollover}
spec:
  webhook: {namespace: %s, replicas: %d}
  plugins: [{kinds: ^Secret$, namespaces: ^rollover$, cel: {expression: 'false', message: %s}}]
`, home, replicas, message)))
	}
	create := func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		_, err := r.client.CoreV1().Secrets("rollover").Create(t.Context(), secret, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	evict := func(pod corev1.Pod, dryRun ...string) error {
		// The client would otherwise wait and try again after a refusal.
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun}}
		return r.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1/namespaces", home, "pods", pod.Name, "eviction").
			Body(eviction).MaxRetries(0).Do(t.Context()).Error()
	}

	deploy("the first policy", 1)
	r.Eventually(create).Should(MatchError(ContainSubstring("the first policy")), "the API server now has a connection to the pod")
	t.Log("a single replica does not block a drain")
	r.Eventually(func() error { return evict(r.readyPod(home, ""), metav1.DryRunAll) }).Should(Succeed())

	deploy("the second policy", 2)
	for range 20 {
		r.Expect(create()).To(MatchError(ContainSubstring("the second policy")))
	}

	t.Log("a drain takes two replicas one at a time")
	pods := r.pods(home, "")
	r.Expect(pods).To(HaveLen(2))
	r.Eventually(func() error { return evict(pods[0]) }).Should(Succeed())
	r.Expect(evict(pods[1])).To(MatchError(ContainSubstring("disruption budget")))
	r.Eventually(func() error { return evict(pods[1]) }).Should(Succeed())
}
