//go:build node

package node

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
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
