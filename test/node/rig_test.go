//go:build node

// Package node tests precast-shim in real pods. `make test-node` builds the commands, and runs these tests
// inside the network of a node that hack/node starts for them and takes down afterwards.
//
// The tests share that node. Each works in namespaces of its own, and runs in parallel unless it affects the whole cluster.
package node

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

const (
	// patience bounds every wait, and allows for a small machine that is busy.
	patience     = 2 * time.Minute
	pollInterval = 250 * time.Millisecond

	// The node can pull no image. It has these, and localhost/busybox:node. The first two come from the release's archives.
	precastImage = "localhost/precast:node"
	shimImage    = "localhost/precast-shim:node"
	standInImage = "localhost/standin:node" // ./standin, as /manager
)

// rig is one test's access to the node, as its administrator. Its methods fail the test on an error.
type rig struct {
	*WithT
	t      *testing.T
	client kubernetes.Interface
}

var (
	prepareOnce sync.Once
	isPrepared  bool
)

// newRig creates the namespaces, and describes their pods if the test fails.
func newRig(t *testing.T, namespaces ...string) *rig {
	t.Helper()
	if os.Getenv("NODE_STATE") == "" {
		t.Fatal("these tests need a node of their own: run `make test-node`")
	}
	r := &rig{WithT: NewWithT(t), t: t}
	r.SetDefaultEventuallyTimeout(patience)
	r.SetDefaultEventuallyPollingInterval(pollInterval)

	// The path is spelt out so that a test can never reach the cluster of the user's own kubeconfig.
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig())
	r.check(err)
	config.QPS = -1
	r.client = kubernetes.NewForConfigOrDie(config)

	prepareOnce.Do(r.prepareNode)
	r.Expect(isPrepared).To(BeTrue(), "an earlier test failed to prepare the node")
	for _, namespace := range namespaces {
		r.kubectl("", "create", "namespace", namespace)
		t.Cleanup(func() { r.describeIfFailed(namespace) })
	}
	return r
}

func kubeconfig() string { return filepath.Join(os.Getenv("NODE_STATE"), "admin.conf") }

func (r *rig) prepareNode() {
	for _, command := range []string{"precast", "precast-shim"} {
		r.succeed("", r.path("hack/node"), "ctr", "images", "import", r.path(".tools/test/node/"+command+"_node_oci.tar"))
	}
	r.pack(standInImage, r.path(".tools/test/node/manager"))

	crd := testenv.CRD(schemas.SveltosGroup, schemas.KindSveltosCluster, "v1beta1")
	manifest, err := yaml.Marshal(crd)
	r.check(err)
	r.apply(string(manifest))
	r.Eventually(func() result { return r.run("", "kubectl", "get", crd.Name) }).Should(HaveField("ExitCode", 0))
	isPrepared = true
}

// pack makes an image of one program, laid out as the released images are.
func (r *rig) pack(image, program string) {
	r.t.Helper()
	dir, name := r.t.TempDir(), filepath.Base(program)
	r.check(os.Chmod(dir, 0o755))
	r.succeed("", "install", "-m", "755", program, dir)
	r.succeed("", r.path("hack/node"), "pack", image, dir, fmt.Sprintf(`{"User":"65532:65532","Entrypoint":["/%s"]}`, name))
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// path returns the place of a file of the checkout.
func (r *rig) path(name string) string { return filepath.Join(testenv.Root(r.t), name) }

// result is how a command ended.
type result struct {
	ExitCode       int
	Stdout, Stderr string
}

func (r result) output() string { return r.Stdout + r.Stderr }

// run leaves it to the caller to judge the result. It also works during the test's cleanup.
func (r *rig) run(stdin, program string, args ...string) result {
	ctx, cancel := context.WithTimeout(context.Background(), patience+time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(&stderr, err)
	}
	return result{ExitCode: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// succeed returns the standard output of a command that must exit with 0.
func (r *rig) succeed(stdin, program string, args ...string) string {
	r.t.Helper()
	ended := r.run(stdin, program, args...)
	if ended.ExitCode != 0 {
		r.t.Fatalf("%s %s:\n%s", program, strings.Join(args, " "), ended.output())
	}
	return ended.Stdout
}

func (r *rig) kubectl(stdin string, args ...string) string {
	r.t.Helper()
	return r.succeed(stdin, "kubectl", args...)
}

// apply writes manifests with kubectl, as a tool other than precast would.
func (r *rig) apply(manifests string) {
	r.t.Helper()
	r.kubectl(manifests, "apply", "--server-side", "-f", "-")
}

// render returns precast's output for the inputs.
func (r *rig) render(inputs string) string {
	r.t.Helper()
	return r.succeed(inputs, r.path("bin/precast"), "render", "-")
}

// shim runs a command of precast-shim on a rendered stream.
func (r *rig) shim(stream string, args ...string) result {
	return r.run(stream, r.path("bin/precast-shim"), append(args, "-f", "-")...)
}

// deploy applies a rendered stream with precast-shim, and waits until all of it is ready.
func (r *rig) deploy(stream string) {
	r.t.Helper()
	r.succeed(stream, r.path("bin/precast-shim"), "apply", "-f", "-", "--wait", "--timeout", patience.String())
}

// pods lists the pods that match a label selector and are not being deleted.
func (r *rig) pods(namespace, selector string) (pods []corev1.Pod) {
	r.t.Helper()
	list, err := r.client.CoreV1().Pods(namespace).List(r.t.Context(), metav1.ListOptions{LabelSelector: selector})
	r.check(err)
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// readyPod waits until the selector matches exactly one pod, which is ready.
func (r *rig) readyPod(namespace, selector string) (pod corev1.Pod) {
	r.t.Helper()
	r.Eventually(func() bool {
		pods := r.pods(namespace, selector)
		if len(pods) != 1 {
			return false
		}
		pod = pods[0]
		return !readySince(pod).IsZero()
	}).Should(BeTrue(), "no single ready pod with %q in %s", selector, namespace)
	return pod
}

// readySince is zero for a pod that is not ready.
func readySince(pod corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// override returns the ConfigMap that a SveltosCluster names for its agent, as NAMESPACE/NAME, or nothing.
func (r *rig) override(namespace, cluster string) string {
	r.t.Helper()
	reference, err := r.readOverride(r.t.Context(), namespace, cluster)
	r.check(err)
	return reference
}

func (r *rig) readOverride(ctx context.Context, namespace, cluster string) (string, error) {
	body, err := r.client.Discovery().RESTClient().Get().
		AbsPath("/apis", schemas.SveltosGroup, "v1beta1/namespaces", namespace, "sveltosclusters", cluster).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var live metav1.PartialObjectMetadata
	err = yaml.Unmarshal(body, &live)
	return live.Annotations[sveltos.AgentOverrideAnnotation], err
}

func (r *rig) describeIfFailed(namespace string) {
	if !r.t.Failed() {
		return
	}
	r.t.Log(r.run("", "kubectl", "get", "deployments,pods,events", "--namespace", namespace).output())
	for pod := range strings.FieldsSeq(r.run("", "kubectl", "get", "pods", "--namespace", namespace, "-o", "name").Stdout) {
		r.t.Log(r.run("", "kubectl", "logs", pod, "--namespace", namespace, "--all-containers", "--prefix", "--tail=30").output())
	}
}
