package webhook

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/internal/testenv"
)

const imagePolicy = `
  - {builtin: registry_cache, configuration: 'replacements: [{find: ^docker.io/, replace: mirror.example/}]'}
  - {builtin: forbid_tag, configuration: 'tagToForbid: latest'}
  webhook: {namespace: ` + home + `}`

// run gives a program the stream, and returns all that it says.
func (c *cluster) run(t *testing.T, stream []byte, program string, args ...string) (string, error) {
	command := exec.Command(program, append(args, "-f", "-", "--kubeconfig", testenv.Kubeconfig(t, c.config))...)
	command.Stdin = bytes.NewReader(stream)
	said, err := command.CombinedOutput()
	return string(said), err
}

func TestASecondKubectlApplyChangesNothing(t *testing.T) {
	c, cache := newCluster(t, home), "--cache-dir="+t.TempDir()
	stream, err := render(t, goPlugin{}.policy(imagePolicy))
	check(t, err)
	kubectl := func(args ...string) string {
		said, err := c.run(t, stream, testenv.Tool(t, "kubectl"), append(args, cache)...)
		if err != nil {
			t.Fatalf("kubectl %s: %v\n%s", args, err, said)
		}
		return said
	}
	versions := func() string {
		return kubectl("get", "-o", "custom-columns=KIND:.kind,VERSION:.metadata.resourceVersion")
	}
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		kubectl("apply", side)
		c.runPod(t, nil, t.TempDir()) // It fills the Secret and each caBundle.
		before := versions()
		// kubectl sends the selector of any PodDisruptionBudget again, and so calls it configured.
		said := strings.Replace(kubectl("apply", side), "poddisruptionbudget.policy/"+installName+" configured", "", 1)
		if after := versions(); after != before || strings.Contains(said, "configured") {
			t.Errorf("%s:\n%s\nbefore:\n%s\nafter:\n%s", side, said, before, after)
		}
		kubectl("delete", "--wait=false")
	}
}

// No controller runs here, so the test reports the Deployment as rolled out, and plays its old pod.
func TestWaitEndsOnlyOnceThePolicyIsInForce(t *testing.T) {
	c := newCluster(t, home)
	stream, err := render(t, goPlugin{}.policy(imagePolicy))
	check(t, err)
	apply := func(stream []byte, want string) {
		t.Helper()
		said, err := c.run(t, stream, testenv.Binary(t, "precast-shim"), "apply", "--wait", "--timeout=300ms")
		if (err == nil) != (want == "") || !strings.Contains(said, want) {
			t.Fatalf("got %v, want %q in:\n%s", err, want, said)
		}
	}
	apply(bytes.Replace(stream, []byte("replicas: 2"), []byte("replicas: 0"), 1), "has 0 replicas")
	apply(bytes.Replace(stream, []byte("  replicas: 2\n"), nil, 1), "has 0 replicas")
	apply(stream, "held back until")
	expectError(t, c.Get(t.Context(), client.ObjectKey{Name: installName}, new(admissionv1.ValidatingWebhookConfiguration)), "not found")

	var d appsv1.Deployment
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: installName}, &d))
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	check(t, c.Status().Update(t.Context(), &d))
	apply(stream, "no caBundle yet")
	if said, err := c.run(t, stream, testenv.Binary(t, "precast-shim"), "status"); err == nil || !strings.Contains(said, "no caBundle yet") {
		t.Errorf("status gave %v:\n%s", err, said)
	}
	c.runPod(t, nil, t.TempDir())

	old := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "old", Labels: d.Spec.Template.Labels}, Spec: d.Spec.Template.Spec}
	old.Spec.NodeName = "n1"
	check(t, c.Create(t.Context(), old))
	old.Status.Phase = corev1.PodRunning
	check(t, c.Status().Update(t.Context(), old))
	check(t, c.Delete(t.Context(), old, client.GracePeriodSeconds(600)))
	apply(stream, "an old pod of the webhook is shutting down")
	check(t, c.Delete(t.Context(), old, client.GracePeriodSeconds(0)))
	apply(stream, "")
}
