package webhook

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	older = "older"
	// olderEntries have the API server send that namespace's requests. The tests bring their own policies.
	olderEntries = `  - {name: older-edits, builtin: generic, scope: Mutating, kinds: ^(Deployment|Pod)$, namespaces: ^older$}
  - {name: older-judges, kinds: ^(Deployment|Pod)$, namespaces: ^older$, cel: {expression: 'true'}}
`
)

func olderDeployment(name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: older, Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(5)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		},
	}}
}

func podOf(d *appsv1.Deployment) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}, Spec: *d.Spec.Template.Spec.DeepCopy()}
}

// enforce puts entries in force, which it knows by one more that denies a Deployment of the given name.
func (c *cluster) enforce(t *testing.T, name, entries string) {
	c.webhook.SetPolicy(t, fmt.Sprintf(`plugins: [{name: %s, cel: {expression: 'object.metadata.name != "%[1]s"'}}, %s]`, name, entries))
	c.eventually(t, "the policy is in force", func() bool { return c.denies(t, olderDeployment(name), name+": the expression is false") })
}

func (c *cluster) merge(t *testing.T, object client.Object, patch string) error {
	return c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func testWindingDown(t *testing.T, c *cluster) {
	c.enforce(t, "lenient", "")
	deployment := olderDeployment("shrinks")
	pod := podOf(deployment)
	pod.Finalizers = []string{"example.com/guarded", "example.com/other"}
	check(t, c.Create(t.Context(), deployment))
	check(t, c.Create(t.Context(), pod))
	c.enforce(t, "strict", `{cel: {expression: 'has(object.metadata.labels)', message: no labels}},
 {kinds: Pod, operations: UPDATE, cel: {expression: 'has(object.metadata.finalizers)', message: the last finalizer stays}}`)

	check(t, c.merge(t, deployment, `{"spec": {"replicas": 4}}`))
	expectError(t, c.merge(t, deployment, `{"spec": {"replicas": 5}}`), "no labels")
	expectError(t, c.merge(t, deployment, `{"spec": {"replicas": 3, "paused": true}}`), "no labels")
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Namespace: older, Name: deployment.Name}}
	check(t, c.SubResource("scale").Update(t.Context(), deployment, client.WithSubResourceBody(scale)))

	check(t, c.Delete(t.Context(), pod))
	expectError(t, c.merge(t, pod, `{"metadata": {"finalizers": ["example.com/guarded"], "annotations": {"a": "b"}}}`), "no labels")
	check(t, c.merge(t, pod, `{"metadata": {"finalizers": ["example.com/guarded"]}}`))
	expectError(t, c.merge(t, pod, `{"metadata": {"finalizers": null}}`), "the last finalizer stays")
}

func testSidecarFollows(t *testing.T, c *cluster) {
	const entry = `{builtin: add_sidecar, kinds: '%s', configuration: 'container: {name: logs, image: "%s"}'}`
	expectImages := func(d *appsv1.Deployment, want ...string) {
		t.Helper()
		pod := podOf(d)
		check(t, c.Create(t.Context(), pod, client.DryRunAll))
		var got []string
		for _, container := range pod.Spec.Containers {
			got = append(got, container.Image)
		}
		if !slices.Equal(got, want) {
			t.Errorf("a new pod of %s runs %q, want %q", d.Name, got, want)
		}
	}
	written, spared, own := olderDeployment("written"), olderDeployment("spared"), olderDeployment("own")
	own.Spec.Template.Spec.Containers = append(own.Spec.Template.Spec.Containers, corev1.Container{Name: "logs", Image: "mine:1"})
	// An entry that is not for pods writes into templates, as every entry once did.
	c.enforce(t, "templates", fmt.Sprintf(entry, "Deployment", "logs:1"))
	check(t, c.Create(t.Context(), written))
	c.enforce(t, "first", fmt.Sprintf(entry, "", "logs:1"))
	check(t, c.Create(t.Context(), spared))
	check(t, c.Create(t.Context(), own))
	expectImages(spared, "app:1", "logs:1")

	c.enforce(t, "second", fmt.Sprintf(entry, "", "logs:2"))
	expectImages(spared, "app:1", "logs:2")
	check(t, c.merge(t, written, `{"metadata": {"labels": {"a": "b"}}}`))
	expectImages(written, "app:1", "logs:1")
	const restart = `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}}`
	check(t, c.merge(t, written, restart))
	expectImages(written, "app:1", "logs:2")
	check(t, c.merge(t, own, restart))
	expectImages(own, "app:1", "mine:1")
}
