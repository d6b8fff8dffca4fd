//go:build node

package node

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// latePolicy comes after the workloads that it is about. Its one argument is the digest of examples/plugin.
const latePolicy = `
apiVersion: precast.dev/v1alpha1
kind: AdmissionPolicy
metadata: {name: late}
spec:
  webhook: {namespace: late-webhook, replicas: 1}
  plugins:
  - name: team
    builtin: enforce_labels
    kinds: ^(Deployment|ReplicaSet|Job|Pod)$
    namespaces: ^older$
    configuration: 'labels: {team: .+}'
  - name: team-again
    kinds: ^(Deployment|ReplicaSet|Job|Pod)$
    namespaces: ^older$
    cel: {expression: 'has(object.metadata.labels) && "team" in object.metadata.labels'}
  - name: memory-limits
    wasm:
      configMap: {name: memory-limits, namespace: late-webhook, key: plugin.wasm.zst}
      digest: %s
    kinds: ^(Deployment|ReplicaSet|Pod)$
    namespaces: ^unlimited$
    scope: Mutating
    timeout: 8s
    configuration: '{"default": "256Mi"}'
`

const olderDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: %s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: web, image: "localhost/busybox:node"}]
---`

const olderJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: work, namespace: older}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: work
        image: localhost/busybox:node
        command: [sh, -c, 'until [ -e /dev/shm/done ]; do sleep 1; done']
`

func TestALatePolicyWedgesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "late-webhook", "older", "unlimited")
	r.apply(fmt.Sprintf(olderDeployment, "older") + fmt.Sprintf(olderDeployment, "unlimited") + olderJob)
	file := filepath.Join(t.TempDir(), "module.yaml")
	built := r.run("", r.path("bin/precast-shim"), "plugin", "build", r.path("examples/plugin/memory_limits.go"),
		"--configmap", "late-webhook/memory-limits", "-o", file)
	r.Expect(built.ExitCode).To(BeZero(), built.output())
	module, err := os.ReadFile(file)
	r.check(err)
	digest := regexp.MustCompile(`sha256:[0-9a-f]+`).FindString(built.output())
	worker := r.readyPod("older", "job-name=work")
	r.readyPod("older", "app=web")
	r.readyPod("unlimited", "app=web")

	r.deploy(r.render(string(module) + "---" + shimSettings + fmt.Sprintf(latePolicy, digest)))
	r.Eventually(func(g Gomega) {
		probe := func(namespace string) string {
			return r.run("", "kubectl", "run", "probe", "-n", namespace, "--image=probe", "--dry-run=server", "-o", "yaml").output()
		}
		g.Expect(probe("older")).To(ContainSubstring("the label team is missing"))
		g.Expect(probe("unlimited")).To(ContainSubstring("256Mi"))
	}).Should(Succeed())
	list := func(namespace, kind, field string) func() []string {
		return func() []string {
			return strings.Fields(r.kubectl("", "get", kind, "-n", namespace, "-o", "jsonpath={.items[*]"+field+"}"))
		}
	}

	r.kubectl("", "exec", "-n", "older", worker.Name, "--", "sh", "-c", ": > /dev/shm/done")
	r.kubectl("", "patch", "-n", "older", "deployment/web", "-p",
		`{"metadata": {"labels": {"team": "a"}}, "spec": {"template": {"metadata": {"labels": {"team": "a"}}}}}`)
	r.kubectl("", "scale", "-n", "unlimited", "deployment/web", "--replicas=2")

	t.Log("a Job and a rollout finish, though their older pods and ReplicaSet lack the label")
	r.Eventually(list("older", "jobs", ".status.succeeded")).Should(ConsistOf("1"))
	r.Eventually(list("older", "replicasets", ".status.replicas")).Should(ConsistOf("0", "1"))
	r.Expect(r.readyPod("older", "app=web").Labels).To(HaveKey("team"))

	t.Log("a Go plugin edits the new pod, and not the ReplicaSet, which its Deployment would replace without end")
	r.Eventually(list("unlimited", "deployments", ".status.readyReplicas")).Should(ConsistOf("2"))
	r.Expect(list("unlimited", "replicasets", ".spec.replicas")()).To(ConsistOf("2"))
	r.Expect(list("unlimited", "pods", ".spec.containers[0].resources.limits.memory")()).To(ConsistOf("256Mi"))

	t.Log("scaling down starts no rollout")
	r.kubectl("", "patch", "-n", "unlimited", "deployment/web", "-p", `{"spec": {"replicas": 1}}`)
	r.Eventually(list("unlimited", "replicasets", ".status.replicas")).Should(ConsistOf("1"))
	r.Expect(list("unlimited", "deployments", ".spec.template.spec.containers[0].resources.limits")()).To(BeEmpty())
}
